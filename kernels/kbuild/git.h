/* A kernel's source from a git repository. */
#pragma once

#include "kernels/kbuild/source.h"

/* Whether @text names no file, and looks like a repository's address. */
gboolean git_is_url(const char *text);

/* Fetches the ref of @request, checks it out below @build_folder, and fills in @source. */
G_GNUC_WARN_UNUSED_RESULT
gboolean git_checkout(SourceTree *source, const KernelBuild *request, const char *build_folder,
                      GError **error);
