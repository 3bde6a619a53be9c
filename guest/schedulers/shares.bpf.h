/* Flattens nice values and the tree of cpu.weight into what CPU time costs each task. */
#pragma once

#include "guest/schedulers/scx.bpf.h"

#define DEFAULT_WEIGHT 100
#define MAX_LEVELS 8     /* counted up from a task's own cgroup */
#define MAX_DISPARITY 10 /* between the mean weight in a group and that of one of its tasks */

/* A cgroup below the root that has the cpu controller. */
struct group {
    __u64 parent; /* its id */
    __u64 weight;
    __s64 load;    /* the weights of its runnable tasks, and of its children that have any */
    __s64 counted; /* its own part of its parent's load */
    __s64 tasks;   /* that are runnable */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 32768);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);
    __type(value, struct group);
} groups SEC(".maps");

static __always_inline struct group *group_find(__u64 id)
{
    return bpf_map_lookup_elem(&groups, &id);
}

/* Adds @change to the load of a group, and brings its ancestors up to date. There is no lock:
 * the exchange keeps each load equal to the sum of what is counted in it, and a part left stale by
 * a race or a new weight is put right by the next call. */
static void group_add_load(__u64 id, __s64 change)
{
    for (int level = 0; level < MAX_LEVELS; level++) {
        struct group *group = group_find(id);
        if (!group)
            return;
        __s64 part = __sync_add_and_fetch(&group->load, change) > 0 ? group->weight : 0;
        change = part - __sync_lock_test_and_set(&group->counted, part);
        id = group->parent;
    }
}

/* Adds a task of @weight to a group, or with a @count of -1 takes it away. */
static __always_inline void group_add_task(__u64 id, __s64 count, __u64 weight)
{
    struct group *group = group_find(id);
    if (group)
        __sync_fetch_and_add(&group->tasks, count);
    group_add_load(id, count * (__s64)weight);
}

/* A charge stays when the load that priced it has gone. Weights differ by up to 10,000 times, so
 * without a floor a moment beside a heavy task would cost a light one seconds of waiting. */
static __always_inline __u64 floored_weight(__u64 id, __u64 weight)
{
    const struct group *group = group_find(id);
    __s64 load = group ? group->load : 0, tasks = group ? group->tasks : 0;
    __u64 floor = load > 0 && tasks > 0 ? (__u64)load / (__u64)tasks / MAX_DISPARITY : 0;
    return weight > floor ? weight : floor;
}

/* @used_ns divided by the share that a task of @weight has in the group @id, at every level. The
 * root's load would scale all costs alike, so a constant stands in for it. */
static __u64 group_cost(__u64 id, __u64 weight, __u64 used_ns)
{
    for (int level = 0; level < MAX_LEVELS; level++) {
        const struct group *group = group_find(id);
        if (!group)
            break;
        __s64 load = group->load;
        if (load > (__s64)weight)
            used_ns = used_ns * load / weight;
        weight = group->weight;
        id = group->parent;
    }
    return used_ns * DEFAULT_WEIGHT / weight;
}

__s32 SLEEPING_OPERATION(group_init, struct cgroup *cgroup, struct scx_cgroup_init_args *args)
{
    if (cgroup->level == 0)
        return 0;
    __u64 id = cgroup->kn->id;
    struct group group = {.parent = cgroup->self.parent->cgroup->kn->id, .weight = args->weight};
    return bpf_map_update_elem(&groups, &id, &group, BPF_ANY);
}

void OPERATION(group_exit, struct cgroup *cgroup)
{
    __u64 id = cgroup->kn->id;
    bpf_map_delete_elem(&groups, &id);
}

void OPERATION(group_set_weight, struct cgroup *cgroup, __u32 weight)
{
    __u64 id = cgroup->kn->id;
    struct group *group = group_find(id);
    if (!group)
        return;
    group->weight = weight;
    group_add_load(id, 0);
}
