/* The host's C library and its loader. Nearly every program that is copied into the minimal guest
 * needs them, so they go in before the VM is saved. */
#pragma once

#include "runner/base/digest.h"
#include "runner/machine/agent/agent.h"
#include "runner/machine/agent/files/file_list.h"

/* What the host's shell needs to start. The list is empty if any of that is missing. */
FileList *c_library_find(void);

/* Of the paths and the contents, which outlast a container where inode numbers do not. */
DigestText c_library_digest(const FileList *files);

G_GNUC_WARN_UNUSED_RESULT
gboolean c_library_install(const FileList *files, Agent *agent, GError **error);
