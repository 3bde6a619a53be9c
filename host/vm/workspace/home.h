/* The one lasting folder of each user, PARENT/coldread-UID, that holds coldread's temporary files.
 * Keeping them together lets a writable share leave them all out. */
#pragma once

#include "host/base/error.h"

/* Where the driver's small files lie, outside the home, if there is room. */
#define HOME_RAM_FOLDER "/dev/shm"

/* Every path that the home may have, in order of preference. Free it with g_strfreev(). */
char **home_candidates(void);

/* The first of them that has room, made if need be. Free it with g_free(). */
char *home_find(GError **error);

/* Like g_dir_make_tmp(), but in the home. */
char *home_make_folder(const char *template, GError **error);

/* Under root, lets QEMU's account pass through @folder, and nobody else. Sets errno. */
gboolean home_admit_qemu(const char *folder);

gboolean home_has_room(const char *folder, guint64 free_bytes, gboolean to_run_programs);
