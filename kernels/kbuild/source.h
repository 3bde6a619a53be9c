/* Gets a kernel's source tree. */
#pragma once

#include "kernels/cache/folder.h"
#include "kernels/kbuild/build.h"

typedef struct {
    char *tree;
    char *origin;      /* for people */
    CacheFolder *held; /* where the tree is one that builds share; or NULL */
} SourceTree;

/* A git checkout goes below @build_folder, so that each name can stay at its own commit. */
SourceTree *source_get(const KernelBuild *request, const char *build_folder, GError **error);

void source_free(SourceTree *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTree, source_free)

/* "linux-6.12" for "../linux-6.12.tar.xz". */
char *source_default_name(const char *source);

/* Removes the unpacked trees that no build uses. */
void source_sweep(void);
