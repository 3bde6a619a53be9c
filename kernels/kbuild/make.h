/* Runs the kernel's make for one source tree and object folder. */
#pragma once

#include "kernels/kbuild/build.h"

#include <stdio.h>

typedef struct {
    const KernelBuild *request;
    const ArchImage *image; /* that it makes */
    const char *tree;
    const char *objects;
    FILE *log; /* takes all that make prints */
    guint compiled;
    gint64 reported_us;
} Make;

/* @arguments are targets and variables. */
G_GNUC_WARN_UNUSED_RESULT
gboolean make_run(Make *make, const char *const *arguments, GError **error);

/* Warns of the programs that a build usually needs and the host lacks. */
void make_warn_of_missing_tools(const Listener *warnings);
