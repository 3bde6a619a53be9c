/* Builds a kernel out of tree, in the cache, and gives it a name. */
#pragma once

#include "kernels/tools/tool.h"

typedef struct {
    const char *source; /* a tree, a tarball, a git URL with an optional #REF, or apt:PACKAGE */
    const char *ref;    /* makes @source a git repository, even if it is a path; or NULL */
    const char *name;   /* or NULL, for one made from the source's */
    const char *base;   /* a make target such as "tinyconfig", or the path of a config */
    const char *const *fragments; /* paths, applied in order on top of the base */
    const char *const *variables; /* "NAME=value", for make; or NULL */
    guint jobs;                   /* 0 for one a CPU */
    Listener stages;              /* what it is doing; now and then, how far it has come */
    Listener files;               /* each file that it compiles */
    Listener warnings;            /* options that did not take, and the like */
} KernelBuild;

/* A build under a name that was used before does only what has changed. If it fails, the name
 * keeps its earlier kernel. */
Kernel *kernel_build(const KernelBuild *request, GError **error);
