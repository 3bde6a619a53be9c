/* Tells which programs cannot work in the minimal guest, because their interpreter reads a library
 * of its own as it runs. */
#pragma once

#include "runner/machine/agent/files/file_list.h"

/* @files lists the program @path. Fails with RUNNER_ERROR_USAGE and advice, unless the guest has a
 * userland, or one of the host's paths @provided may be that library. */
G_GNUC_WARN_UNUSED_RESULT
gboolean runtimes_check(const FileList *files, const char *path, const GPtrArray *provided,
                        GError **error);
