/* Compressed streams, packages and tarballs, through libarchive. */
#pragma once

#include <glib.h>

/* Decompresses @data, whatever its format; plain data comes back as it is. Refuses more than
 * @limit_bytes. The result is backed by a memory file, so it is resident only where it is read. */
GBytes *unpack_stream(const void *data, gsize size, gsize limit_bytes, GError **error);

/* Whether the file begins as a .deb or a .rpm does. */
gboolean unpack_is_package(const char *path);

typedef gboolean (*UnpackFilter)(const char *base_name);

/* Writes the regular files of a .deb or .rpm that @wanted accepts below @folder. */
G_GNUC_WARN_UNUSED_RESULT
gboolean unpack_package(const char *path, UnpackFilter wanted, const char *folder, GError **error);

/* Extracts a whole tarball below @folder, and nowhere else. */
G_GNUC_WARN_UNUSED_RESULT
gboolean unpack_tarball(const char *path, const char *folder, GError **error);
