/* Carries files between the host and the guest. What goes in keeps its absolute path, with the
 * symbolic links that lead to it, so relative paths work from the same working directory. */
#pragma once

#include "runner/machine/agent/agent.h"
#include "runner/machine/agent/files/file_list.h"
#include "runner/machine/agent/inputs.h"
#include "runner/machine/layout/layout.h"

typedef struct Payload Payload;

/* Borrows both; @layout may be NULL. Sends a file once, however often it is asked for, unless it
 * has changed. Sends nothing that the layout shows already, and nothing into a share. */
Payload *payload_new(Agent *agent, const Layout *layout);
void payload_free(Payload *payload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Payload, payload_free)

/* From now on, all that it sends goes through @inputs, which it borrows. The second is for what
 * reaches the guest in another way, and does nothing without the first. */
void payload_record_in(Payload *payload, GuestInputs *inputs);
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_note(Payload *payload, const char *name, GBytes *content, GError **error);

/* The guest's path for the host's @folder, as a working directory. It is another only in a replay.
 * Sends nothing. Free it with g_free(). */
char *payload_place_folder(Payload *payload, const char *folder, GError **error);

/* What has been sent so far, for a later payload whose guest has been reset to this moment. */
GHashTable *payload_list_sent(const Payload *payload);
void payload_assume_sent(Payload *payload, GHashTable *sent);

/* Sends @files; or takes them as sent. */
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_add_listed(Payload *payload, const FileList *files, GError **error);
void payload_assume_listed(Payload *payload, const FileList *files);

/* In all of these a relative path starts from @base, or from the working directory if that is
 * NULL, and a program with no slash in its name is looked up in PATH. What is missing on the host
 * is RUNNER_ERROR_USAGE. */

/* Brings in a file, or a folder with all it holds. Programs among them get those of their
 * libraries that can be found. Returns the path in the guest; free it with g_free(). */
char *payload_add_path(Payload *payload, const char *path, const char *base, GError **error);

/* The same, to the absolute path @guest_path. */
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_add_path_at(Payload *payload, const char *path, const char *guest_path,
                             GError **error);

/* Brings in a program with its interpreter, loader and libraries. Returns the path to run in the
 * guest, which ends in the same file name; free it with g_free(). A name that the host's PATH
 * lacks but the guest's busybox has is that applet. Another root file system's own program comes
 * before the host's. */
char *payload_add_program(Payload *payload, const char *program, const char *base, GError **error);

/* Brings in coldread-loader, which loads BPF objects, and starts the command line of its @tool
 * (guest/loader/tools.h). Returns NULL on failure. */
GStrvBuilder *loader_command(Payload *payload, const char *tool, GError **error);

/* Whether those would find all they need. They want no guest. */
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_check_path(const char *path, const char *base, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_check_program(const Layout *layout, const char *program, const char *base,
                               GError **error);

/* The same, but it also refuses a program that needs a userland, such as a Python script, unless
 * the guest has one. The scenario's @includes and the paths @more_includes may stand in for it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_check_runtime(const Layout *layout, const char *program, const GArray *includes,
                               char *const *more_includes, GError **error);

/* What may still be collected. Each file and folder is taken off it. */
typedef struct {
    guint64 bytes;
    guint files;
} CollectBudget;

#define COLLECT_BUDGET_DEFAULT ((CollectBudget){.bytes = 1 << 30, .files = 10000})

/* Copies the guest's file or folder at the absolute path @pattern, which may hold * and ?, to the
 * same path below the host's @folder: /tmp/out becomes FOLDER/tmp/out. Inside a folder, only
 * plain files and folders are taken. No match, or a spent budget, is AGENT_ERROR_REFUSED; so is a
 * file that cannot be had, once the others have been taken. */
G_GNUC_WARN_UNUSED_RESULT
gboolean payload_collect(Agent *agent, const char *pattern, const char *folder,
                         CollectBudget *budget, GError **error);
