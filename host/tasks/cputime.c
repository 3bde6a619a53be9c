/* rstat (kernel/cgroup/rstat.c) charges a task's time to a per-CPU counter of its own cgroup, and
 * adds those up the tree only when someone asks. A cgroup's usage is thus its own counters, plus
 * its children's usage, plus what removed children left behind. */
#include "host/tasks/cputime.h"

#define RUNTIME ".cputime.sum_exec_runtime"
#define NO_QUOTA G_MAXUINT64

typedef struct {
    Field counters, counter, counter_flushed, total, total_passed_up;
    Field self, parent, children, sibling, dying, subsystems;
    Field group_css, quota, throttled_time, throttled_queues, queue_link, throttled,
        throttled_since;
    Field machine_times;
    Constant cpu_subsystem;
} CputimeLayout;

static const FieldSpec cputime_fields[] = {
    REQUIRED(CputimeLayout, counters, "cgroup", "rstat_base_cpu", "rstat_cpu"),
    REQUIRED(CputimeLayout, total, "cgroup", "bstat" RUNTIME),
    REQUIRED(CputimeLayout, total_passed_up, "cgroup", "last_bstat" RUNTIME),
    REQUIRED(CputimeLayout, self, "cgroup", "self"),
    REQUIRED(CputimeLayout, parent, "cgroup", "self.parent"),
    REQUIRED(CputimeLayout, children, "cgroup", "self.children"),
    REQUIRED(CputimeLayout, sibling, "cgroup", "self.sibling"),
    OPTIONAL(CputimeLayout, dying, "cgroup", "nr_dying_descendants"),
    OPTIONAL(CputimeLayout, subsystems, "cgroup", "subsys"),
    OPTIONAL(CputimeLayout, group_css, "task_group", "css"),
    OPTIONAL(CputimeLayout, quota, "task_group", "cfs_bandwidth.quota"),
    OPTIONAL(CputimeLayout, throttled_time, "task_group", "cfs_bandwidth.throttled_time"),
    OPTIONAL(CputimeLayout, throttled_queues, "task_group", "cfs_bandwidth.throttled_cfs_rq"),
    OPTIONAL(CputimeLayout, queue_link, "cfs_rq", "throttled_list"),
    OPTIONAL(CputimeLayout, throttled, "cfs_rq", "throttled"),
    OPTIONAL(CputimeLayout, throttled_since, "cfs_rq", "throttled_clock"),
    OPTIONAL(CputimeLayout, machine_times, "kernel_cpustat", "cpustat"),
    OPTIONAL_CONSTANT(CputimeLayout, cpu_subsystem, "cpu_cgrp_id"),
};

static const char *const counter_types[] = {"cgroup_rstat_base_cpu", "cgroup_rstat_cpu"};
static const char *const flush_locks[] = {"rstat_base_lock", "cgroup_rstat_lock"};
static const char *const busy_times[] = {"CPUTIME_USER", "CPUTIME_NICE", "CPUTIME_SYSTEM",
                                         "CPUTIME_IRQ", "CPUTIME_SOFTIRQ"};

typedef struct {
    VirtAddr addr; /* first, as the key in by_addr */
    guint64 serial;
    VirtAddr counters;
    guint64 own_ns;
    guint64 departed_ns; /* used by children that have been removed */
    guint64 sum_ns;
    guint64 own_read_at;       /* the value of CputimeReader.reads */
    gboolean limited;          /* it had a quota at the last look */
    VirtAddr group;            /* its task_group, which goes when the controller is turned off */
    guint64 earlier_groups_ns; /* throttling counted by task_groups that have gone */
    CgroupCpu figures;
} CgroupUsage;

struct CputimeReader {
    Target *target;
    CputimeLayout layout;
    Field cpu_css;
    Field busy[G_N_ELEMENTS(busy_times)];
    VirtAddr flush_lock, machine_times;
    guint64 reads;
    gboolean stale; /* the next read must take in everything */
    GArray *nodes;  /* in the order of the walk */
    GHashTable *by_addr;
    GArray *figures;
};

static CgroupUsage *node_at(const CputimeReader *reader, guint index)
{
    return &g_array_index(reader->nodes, CgroupUsage, index);
}

CputimeReader *cputime_reader_new(Target *target, GError **error)
{
    g_autoptr(CputimeReader) reader = g_new0(CputimeReader, 1);
    reader->target = target;
    reader->nodes = g_array_new(FALSE, TRUE, sizeof(CgroupUsage));
    reader->by_addr = g_hash_table_new(g_int64_hash, g_int64_equal);
    reader->figures = g_array_new(FALSE, TRUE, sizeof(CgroupCpu));
    CputimeLayout *layout = &reader->layout;
    if (!LAYOUT_RESOLVE(target->types, cputime_fields, layout, error))
        return NULL;
    gboolean has_counters = FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(counter_types) && !has_counters; i++) {
        layout->counter = types_field(target->types, counter_types[i], "bstat" RUNTIME);
        layout->counter_flushed =
            types_field(target->types, counter_types[i], "last_bstat" RUNTIME);
        has_counters = layout->counter.present && layout->counter_flushed.present;
    }
    if (!has_counters)
        return host_fail_null(error, HOST_ERROR_MISSING, "the kernel has no %s.bstat",
                              counter_types[0]);

    if (layout->cpu_subsystem.present && layout->throttled_time.present)
        reader->cpu_css = field_element(layout->subsystems, layout->cpu_subsystem.value);
    for (guint i = 0; i < G_N_ELEMENTS(flush_locks) && !reader->flush_lock.value; i++)
        symbols_lookup(target->symbols, flush_locks[i], &reader->flush_lock, NULL);
    symbols_lookup(target->symbols, "kernel_cpustat", &reader->machine_times, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(busy_times); i++) {
        Constant index = types_constant(target->types, busy_times[i]);
        if (index.present)
            reader->busy[i] = field_element(layout->machine_times, index.value);
    }
    return g_steal_pointer(&reader);
}

void cputime_reader_free(CputimeReader *reader)
{
    g_hash_table_unref(reader->by_addr);
    g_array_unref(reader->nodes);
    g_array_unref(reader->figures);
    g_free(reader);
}

const char *cputime_reader_throttling_absent(const CputimeReader *reader)
{
    return reader->cpu_css.present ? NULL : "the kernel was built without CONFIG_CFS_BANDWIDTH";
}

/* The index in the latest walk of the struct cgroup at @addr, or -1. */
static int index_of(const CputimeReader *reader, VirtAddr addr)
{
    const CgroupUsage *node = g_hash_table_lookup(reader->by_addr, &addr.value);
    return node ? (int)(node - node_at(reader, 0)) : -1;
}

static gboolean is_same_cgroup(const CgroupUsage *node, const Cgroup *cgroup)
{
    return node && node->addr.value == cgroup->addr.value && node->serial == cgroup->serial;
}

static void adopt_walk(CputimeReader *reader, Reader *guest, const GPtrArray *walk)
{
    const CputimeLayout *layout = &reader->layout;
    g_autoptr(GArray) old = reader->nodes;
    g_autoptr(GHashTable) old_by_addr = reader->by_addr;
    reader->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(CgroupUsage)), walk->len);
    reader->by_addr = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < walk->len; i++) {
        const Cgroup *cgroup = walk->pdata[i];
        const CgroupUsage *before = g_hash_table_lookup(old_by_addr, &cgroup->addr.value);
        CgroupUsage *node = node_at(reader, i);
        *node = is_same_cgroup(before, cgroup)
                    ? *before
                    : (CgroupUsage){.addr = cgroup->addr, .serial = cgroup->serial};
        node->counters = reader_pointer(guest, node->addr, layout->counters);
        VirtAddr parent = reader_pointer(guest, node->addr, layout->parent);
        node->figures.parent = index_of(reader, field_container(parent, layout->self));
        g_hash_table_add(reader->by_addr, node);
    }
}

static guint64 sum_over_cpus(Reader *guest, VirtAddr percpu, Field field)
{
    guint64 sum = 0;
    for (guint cpu = 0; cpu < guest->target->cpu_count; cpu++)
        sum += reader_uint(guest, target_percpu(guest->target, percpu, cpu), field);
    return sum;
}

/* Returns how much the cgroup's own time has grown. */
static guint64 read_own(CputimeReader *reader, Reader *guest, CgroupUsage *node)
{
    if (node->own_read_at == reader->reads)
        return 0;
    guint64 before_ns = node->own_ns;
    node->own_ns = sum_over_cpus(guest, node->counters, reader->layout.counter);
    node->own_read_at = reader->reads;
    return node->own_ns - before_ns;
}

/* FALSE unless the cgroups grew by just what their tasks ran: a task can visit another cgroup and
 * be back by the next freeze. */
static gboolean read_active(CputimeReader *reader, Reader *guest, const GArray *activity)
{
    guint64 ran_ns = 0, grown_ns = 0;
    for (guint i = 0; i < activity->len; i++) {
        const TaskActivity *task = &g_array_index(activity, TaskActivity, i);
        CgroupUsage *node = g_hash_table_lookup(reader->by_addr, &task->cgroup.value);
        if (!node)
            continue;
        ran_ns += task->ran_ns;
        grown_ns += read_own(reader, guest, node);
    }
    return ran_ns == grown_ns;
}

/* What the removed but not yet freed cgroups below @cgroup have still to pass up. */
static guint64 read_dying(CputimeReader *reader, Reader *guest, VirtAddr cgroup, guint depth,
                          guint *budget)
{
    const CputimeLayout *layout = &reader->layout;
    if (!reader_uint(guest, cgroup, layout->dying))
        return 0;
    guint64 pending_ns = 0;
    g_autoptr(GArray) children =
        reader_list(guest, field_addr(cgroup, layout->children), layout->sibling, *budget);
    *budget -= MIN(*budget, children->len);
    if (depth > CGROUP_DEPTH_MAX)
        reader_fail(guest, HOST_ERROR_CORRUPT, "removed cgroups are nested %u deep", depth);
    for (guint i = 0; i < children->len && !guest->error; i++) {
        VirtAddr child = g_array_index(children, VirtAddr, i);
        if (index_of(reader, child) >= 0)
            continue;
        VirtAddr counters = reader_pointer(guest, child, layout->counters);
        pending_ns += sum_over_cpus(guest, counters, layout->counter) -
                      sum_over_cpus(guest, counters, layout->counter_flushed) +
                      reader_uint(guest, child, layout->total) -
                      reader_uint(guest, child, layout->total_passed_up) +
                      read_dying(reader, guest, child, depth + 1, budget);
    }
    return pending_ns;
}

/* Whatever in a cgroup's flushed total came neither from its counters nor from a live child. */
static void read_departed(CputimeReader *reader, Reader *guest)
{
    const CputimeLayout *layout = &reader->layout;
    guint budget = 4 * CGROUP_WALK_MAX;
    for (guint i = 0; i < reader->nodes->len; i++) {
        CgroupUsage *node = node_at(reader, i);
        guint64 total_ns = reader_uint(guest, node->addr, layout->total);
        node->departed_ns = total_ns + read_dying(reader, guest, node->addr, 0, &budget);
        if (!total_ns)
            continue;
        node->departed_ns -= sum_over_cpus(guest, node->counters, layout->counter_flushed);
        if (node->figures.parent >= 0)
            node_at(reader, node->figures.parent)->departed_ns -=
                reader_uint(guest, node->addr, layout->total_passed_up);
    }
}

static guint64 read_group_throttling(CputimeReader *reader, Reader *guest, VirtAddr group,
                                     guint64 now_ns)
{
    const CputimeLayout *layout = &reader->layout;
    guint64 throttled_ns = reader_uint(guest, group, layout->throttled_time);
    g_autoptr(GArray) queues = reader_list(guest, field_addr(group, layout->throttled_queues),
                                           layout->queue_link, reader->target->cpu_count);
    for (guint i = 0; i < queues->len; i++) {
        VirtAddr queue = g_array_index(queues, VirtAddr, i);
        guint64 since_ns = reader_uint(guest, queue, layout->throttled_since);
        /* A queue joins the list before it is flagged and stamped, and leaves it after its time
         * has been added. Meanwhile the stamp is that of an earlier throttling. */
        if (reader_uint(guest, queue, layout->throttled) && since_ns && now_ns > since_ns)
            throttled_ns += now_ns - since_ns;
    }
    return throttled_ns;
}

static void read_throttling(CputimeReader *reader, Reader *guest, CgroupUsage *node, guint64 now_ns)
{
    const CputimeLayout *layout = &reader->layout;
    VirtAddr css = reader_pointer(guest, node->addr, reader->cpu_css);
    VirtAddr group = css.value ? field_container(css, layout->group_css) : css;
    if (group.value != node->group.value)
        node->earlier_groups_ns = node->figures.throttled_ns;
    node->group = group;
    node->limited = group.value && reader_uint(guest, group, layout->quota) != NO_QUOTA;
    if (!group.value)
        return;
    guint64 group_ns = node->limited ? read_group_throttling(reader, guest, group, now_ns)
                                     : reader_uint(guest, group, layout->throttled_time);
    node->figures.throttled_ns =
        MAX(node->figures.throttled_ns, node->earlier_groups_ns + group_ns);
}

static void credit_throttling(CputimeReader *reader, int index, guint64 growth_ns)
{
    for (guint depth = 0; growth_ns && index >= 0 && depth <= CGROUP_DEPTH_MAX; depth++) {
        CgroupCpu *figures = &node_at(reader, index)->figures;
        figures->subtree_throttled_ns += growth_ns;
        index = figures->parent;
    }
}

static void add_up(CputimeReader *reader, Reader *guest, guint64 now_ns)
{
    guint count = reader->nodes->len;
    g_array_set_size(reader->figures, count);
    for (guint i = 0; i < count; i++)
        node_at(reader, i)->sum_ns = node_at(reader, i)->own_ns + node_at(reader, i)->departed_ns;
    for (guint i = count; i-- > 0;) {
        CgroupUsage *node = node_at(reader, i);
        if (node->figures.parent >= 0)
            node_at(reader, node->figures.parent)->sum_ns += node->sum_ns;
        guint64 throttled_before_ns = node->figures.throttled_ns;
        if (node->limited || node->sum_ns != node->figures.usage_ns)
            read_throttling(reader, guest, node, now_ns);
        credit_throttling(reader, (int)i, node->figures.throttled_ns - throttled_before_ns);
        node->figures.usage_ns = MAX(node->figures.usage_ns, node->sum_ns);
        g_array_index(reader->figures, CgroupCpu, i) = node->figures;
    }
}

const GArray *cputime_reader_read(CputimeReader *reader, const GPtrArray *walk,
                                  const GArray *activity, guint64 now_ns, GError **error)
{
    g_auto(Reader) guest = {.target = reader->target};
    reader->reads++;
    gboolean known = !reader->stale && walk->len == reader->nodes->len;
    for (guint i = 0; known && i < walk->len; i++)
        known = is_same_cgroup(node_at(reader, i), walk->pdata[i]);
    if (!known)
        adopt_walk(reader, &guest, walk);
    if (!known || !activity || !read_active(reader, &guest, activity)) {
        for (guint i = 0; i < reader->nodes->len; i++)
            read_own(reader, &guest, node_at(reader, i));
        /* In the middle of a flush some time is in two places. */
        reader->stale = reader->flush_lock.value && reader_u32(&guest, reader->flush_lock);
        if (!reader->stale)
            read_departed(reader, &guest);
    }
    if (!guest.error)
        add_up(reader, &guest, now_ns);
    if (reader_check(&guest, error))
        return reader->figures;
    reader->stale = TRUE;
    g_prefix_error(error, "the cgroups' CPU time: ");
    return NULL;
}

gboolean cputime_reader_machine(CputimeReader *reader, guint64 *usage_ns, GError **error)
{
    if (!reader->busy[0].present || !reader->machine_times.value)
        return host_fail(error, HOST_ERROR_MISSING, "the kernel has no kernel_cpustat");
    g_auto(Reader) guest = {.target = reader->target};
    *usage_ns = 0;
    for (guint i = 0; i < G_N_ELEMENTS(reader->busy); i++)
        *usage_ns += sum_over_cpus(&guest, reader->machine_times, reader->busy[i]);
    return reader_check(&guest, error);
}
