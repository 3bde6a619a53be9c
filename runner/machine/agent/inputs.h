/* The record of what a seeded guest was given by the host. A guest can tell one path from another,
 * so a replay puts its own copies of the files where the recorded run had them. */
#pragma once

#include "runner/base/digest.h"
#include "runner/base/json/reader.h"
#include "runner/base/json/writer.h"
#include "runner/machine/agent/files/file_list.h"

typedef struct GuestInputs GuestInputs;

/* @recorded is what inputs_write() wrote in an earlier run, which this one must match; or NULL. */
GuestInputs *inputs_new(JsonObject *recorded);
void inputs_free(GuestInputs *inputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestInputs, inputs_free)

/* The next two fail with REASON_REPLAY_INPUT, and name what differs from the record. */

/* Something that is not a file in the guest. Only the first @value for each @name counts. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inputs_add_value(GuestInputs *inputs, const char *name, const char *value, GError **error);

/* The @files that bring *@path into the guest. In a replay, both become those of the record. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inputs_add_files(GuestInputs *inputs, FileList *files, char **path, GError **error);

void inputs_write(const GuestInputs *inputs, JsonOut *out, const char *key);
