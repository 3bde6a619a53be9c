/* Runs apt, git and make, and tells the caller of slow stages. */
#pragma once

#include "kernels/kernel.h"

/* A KernelProgress with its data. */
typedef struct {
    KernelProgress function;
    void *data;
} Listener;

void listener_tell(const Listener *listener, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct {
    const char *folder;             /* to run in; or NULL */
    const char *const *environment; /* more "NAME=value"; or NULL */
    Listener lines;                 /* takes standard output and error, in tool_run() */
} ToolOptions;

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs @argv, with no input. A failure quotes the lines that explain it. The tool does not outlive
 * this process. @options may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean tool_run(const char *const *argv, const ToolOptions *options, GError **error);

/* Returns the standard output of @argv. Free it with g_free(). */
char *tool_read(const char *const *argv, GError **error);
