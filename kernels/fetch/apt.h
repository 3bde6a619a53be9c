/* apt with package lists of its own, so that it needs no root and changes nothing on the host. */
#pragma once

#include "kernels/tools/tool.h"

typedef struct Apt Apt;

/* Fetches the lists of @sources, lines in the form of sources.list; with NULL, those of the host's
 * own sources. A source that cannot be reached is passed over: see apt_trouble(). */
Apt *apt_new(const char *sources, GError **error);

/* Removes the lists and the downloads. */
void apt_free(Apt *apt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Apt, apt_free)

/* Why some list could not be fetched, or NULL. */
const char *apt_trouble(const Apt *apt);

/* Whether that trouble, if any, is only that a server has answered that it has no such suite. */
gboolean apt_has_every_list(const Apt *apt);

/* The names of the packages that begin with @prefix. */
GStrv apt_search(Apt *apt, const char *prefix, GError **error);

/* "NAME=VERSION" for @package, then for each part of a kernel that it depends on. Sets @origin to
 * the first, with a word on any part that apt does not have. */
GStrv apt_resolve(Apt *apt, const char *package, char **origin, GError **error);

/* Returns the paths of the .deb files, which apt has verified. They last as long as @apt. */
GStrv apt_download(Apt *apt, const char *const *packages, GError **error);

/* Whether @text is NAME, NAME=VERSION or NAME/SUITE, and so neither an option nor a pattern. */
G_GNUC_WARN_UNUSED_RESULT
gboolean apt_check_package(const char *text, GError **error);
