/* The walk of a cgroup v2 subtree. */
#pragma once

#include "host/kernel/reader.h"

#define CGROUP_WALK_MAX 65536
#define CGROUP_DEPTH_MAX 128

typedef struct {
    VirtAddr addr;  /* of its struct cgroup */
    guint64 serial; /* with @addr its identity: addresses and names are both reused */
    guint64 id;     /* the inode number, which BPF programs see */
    char *path;     /* from the root of the walk, which is "." */
    gboolean leaf;  /* it had no online child at the latest walk */
} Cgroup;

typedef struct CgroupTree CgroupTree;

/* @root is relative to the cgroup mount, and may be nested; "" is the whole hierarchy. */
CgroupTree *cgroup_tree_new(Target *target, const char *root, GError **error);
void cgroup_tree_free(CgroupTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CgroupTree, cgroup_tree_free)

/* The online Cgroups of the subtree, parents first; empty if the root does not exist. They
 * belong to the tree, and last until the next walk. */
const GPtrArray *cgroup_tree_walk(CgroupTree *tree, GError **error);

/* The cgroup of the latest walk that is at @addr, or NULL. */
const Cgroup *cgroup_tree_find(const CgroupTree *tree, VirtAddr addr);
