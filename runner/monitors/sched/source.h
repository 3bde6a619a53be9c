/* A scheduler as the user named it, found on the host and checked. */
#pragma once

#include "runner/machine/agent/payload.h"
#include "runner/scenario/scenario.h"

typedef struct {
    char *label; /* for people: a shipped name, or the file's */
    char *path;  /* absolute, or the name of a program to look for in PATH */
    gboolean is_object;
    char *caveat;     /* how it may differ from the same scheduler under its own loader; or NULL */
    char **arguments; /* an object's are NAME=VALUE, for its global variables */
    char **env;
    char *folder; /* that it runs in */
} SchedulerSource;

/* @what is a shipped name, or an object or a program, told apart by their contents. Relative paths
 * start from @folder, or with NULL from the working directory. Errors are RUNNER_ERROR_USAGE. */
SchedulerSource *scheduler_source_new(const char *what, const char *const *arguments,
                                      const char *folder, GError **error);
SchedulerSource *scheduler_source_from_spec(const SchedulerSpec *spec, const char *folder,
                                            GError **error);
void scheduler_source_free(SchedulerSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchedulerSource, scheduler_source_free)

/* Brings its files into the guest, and returns the command that runs it there. Free with
 * g_strfreev(). */
char **scheduler_source_send(const SchedulerSource *source, Payload *payload, GError **error);
