#include "host/tasks/cputime.h"
#include "tests/support/fake/tasks.h"

#define RUNTIME ".cputime.sum_exec_runtime"
#define CPUS 3
#define CGROUPS 7

/* A tree in which cgroup i is a child of (i - 1) / 2, kept by the kernel's rules beside the
 * true figures. */
typedef struct {
    FakeTasks *fake;
    Cgroup cgroups[CGROUPS];
    guint64 true_ns[CGROUPS];
    GPtrArray *walk;
    CputimeReader *reader;
} Tree;

static Tree *tree_new(void)
{
    Tree *tree = test_keep(g_new0(Tree, 1));
    tree->fake = fake_tasks_new(CPUS);
    tree->walk = g_ptr_array_new();
    for (guint i = 0; i < CGROUPS; i++) {
        VirtAddr parent = i ? tree->cgroups[(i - 1) / 2].addr : tree->fake->root_cgroup;
        tree->cgroups[i] = (Cgroup){fake_cgroup(tree->fake, parent, "cgroup"), i};
        g_ptr_array_add(tree->walk, &tree->cgroups[i]);
    }
    tree->reader = cputime_reader_new(fake_target(tree->fake->kernel), NULL);
    return tree;
}

/* Returns the member's new value. */
static guint64 add(Tree *tree, VirtAddr base, const char *type, const char *path, guint64 more)
{
    FakeKernel *kernel = tree->fake->kernel;
    Reader reader = {fake_target(kernel)};
    guint64 value = reader_uint(&reader, base, fake_field(kernel, type, path)) + more;
    fake_set(kernel, base, type, path, value);
    return value;
}

static guint64 add_to_cgroup(Tree *tree, guint i, const char *path, guint64 more)
{
    return add(tree, tree->cgroups[i].addr, "cgroup", path, more);
}

static guint64 add_to_counter(Tree *tree, guint i, guint cpu, const char *path, guint64 more)
{
    VirtAddr counters = virt(add_to_cgroup(tree, i, "rstat_cpu", 0));
    return add(tree, fake_percpu(tree->fake->kernel, counters, cpu), "cgroup_rstat_cpu", path,
               more);
}

static void charge(Tree *tree, guint i, guint cpu, guint64 ns)
{
    add_to_counter(tree, i, cpu, "bstat" RUNTIME, ns);
    for (tree->true_ns[i] += ns; i; tree->true_ns[i] += ns)
        i = (i - 1) / 2;
}

static void flush(Tree *tree, guint i, guint cpu)
{
    guint64 fresh = add_to_counter(tree, i, cpu, "bstat" RUNTIME, 0) -
                    add_to_counter(tree, i, cpu, "last_bstat" RUNTIME, 0);
    add_to_counter(tree, i, cpu, "last_bstat" RUNTIME, fresh);
    guint64 owed = add_to_cgroup(tree, i, "bstat" RUNTIME, fresh) -
                   add_to_cgroup(tree, i, "last_bstat" RUNTIME, 0);
    if (i) {
        add_to_cgroup(tree, (i - 1) / 2, "bstat" RUNTIME, owed);
        add_to_cgroup(tree, i, "last_bstat" RUNTIME, owed);
    }
}

static const CgroupCpu *read_and_check(Tree *tree, const GArray *activity, guint64 now_ns)
{
    g_autoptr(GError) error = NULL;
    const GArray *figures = cputime_reader_read(tree->reader, tree->walk, activity, now_ns, &error);
    assert_no_error(error);
    for (guint i = 0; i < tree->walk->len; i++)
        ck_assert_uint_eq(g_array_index(figures, CgroupCpu, i).usage_ns, tree->true_ns[i]);
    return &g_array_index(figures, CgroupCpu, 0);
}

TEST(usage_is_exact_whatever_has_been_flushed)
{
    Tree *tree = tree_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (guint round = 0; round < 300; round++) {
        guint i = g_rand_int_range(rand, 0, CGROUPS);
        TaskActivity task = {tree->cgroups[i].addr, g_rand_int_range(rand, 1, 1000000)};
        charge(tree, i, g_rand_int_range(rand, 0, CPUS), task.ran_ns);
        flush(tree, g_rand_int_range(rand, 0, CGROUPS), g_rand_int_range(rand, 0, CPUS));
        g_autoptr(GArray) activity = g_array_new(FALSE, FALSE, sizeof task);
        g_array_append_val(activity, task);
        read_and_check(tree, g_rand_boolean(rand) ? activity : NULL, 0);
    }
}

TEST(a_visit_to_another_cgroup_is_noticed)
{
    Tree *tree = tree_new();
    read_and_check(tree, NULL, 0);
    charge(tree, 3, 0, 100);
    charge(tree, 6, 0, 50);
    g_autoptr(GArray) activity = g_array_new(FALSE, FALSE, sizeof(TaskActivity));
    g_array_append_vals(activity, &(TaskActivity){tree->cgroups[3].addr, 150}, 1);
    read_and_check(tree, activity, 0);
}

TEST(a_removed_child_still_counts)
{
    Tree *tree = tree_new();
    FakeKernel *kernel = tree->fake->kernel;
    charge(tree, 6, 0, 100);
    flush(tree, 6, 0);
    read_and_check(tree, NULL, 0);

    charge(tree, 6, 1, 30);
    g_ptr_array_remove_index(tree->walk, 6);
    add_to_cgroup(tree, 2, "nr_dying_descendants", 1);
    add_to_cgroup(tree, 0, "nr_dying_descendants", 1);
    read_and_check(tree, NULL, 0);

    flush(tree, 6, 1);
    fake_list_remove(kernel, fake_member(kernel, tree->cgroups[6].addr, "cgroup", "self.sibling"));
    charge(tree, 2, 2, 5);
    ck_assert_uint_eq(read_and_check(tree, NULL, 0)->usage_ns, 135);
}

TEST(a_freeze_inside_a_flush_counts_nothing_twice)
{
    Tree *tree = tree_new();
    charge(tree, 0, 0, 100);
    fake_write(tree->fake->kernel, tree->fake->flush_lock, &(guint32){1}, 4);
    add_to_cgroup(tree, 0, "bstat" RUNTIME, 100);
    ck_assert_uint_eq(read_and_check(tree, NULL, 0)->usage_ns, 100);
}

TEST(throttling_includes_what_is_in_progress)
{
    Tree *tree = tree_new();
    FakeKernel *kernel = tree->fake->kernel;
    VirtAddr group = fake_new(kernel, "task_group"), queue = fake_new(kernel, "cfs_rq");
    VirtAddr head = fake_member(kernel, group, "task_group", "cfs_bandwidth.throttled_cfs_rq");
    VirtAddr slot = virt_add(fake_member(kernel, tree->cgroups[0].addr, "cgroup", "subsys"), 8);
    fake_write(kernel, slot, &group, sizeof group);
    fake_list_init(kernel, head);
    fake_list_append(kernel, head, fake_member(kernel, queue, "cfs_rq", "throttled_list"));
    fake_set(kernel, group, "task_group", "cfs_bandwidth.throttled_time", 700);
    fake_set(kernel, queue, "cfs_rq", "throttled_clock", 1000);
    charge(tree, 0, 0, 1);
    /* Listed but not yet flagged, so that its stamp is stale. */
    ck_assert_uint_eq(read_and_check(tree, NULL, 1020)->throttled_ns, 700);
    fake_set(kernel, queue, "cfs_rq", "throttled", 1);
    ck_assert_uint_eq(read_and_check(tree, NULL, 1050)->throttled_ns, 750);
    ck_assert_uint_eq(read_and_check(tree, NULL, 1080)->throttled_ns, 780);

    /* Turning the controller off takes nothing away. */
    fake_write(kernel, slot, &(guint64){0}, 8);
    ck_assert_uint_eq(read_and_check(tree, NULL, 2000)->throttled_ns, 780);
}

TEST(a_wild_counter_is_an_error_and_not_for_ever)
{
    Tree *tree = tree_new();
    g_autoptr(GError) error = NULL;
    add_to_cgroup(tree, 4, "rstat_cpu", 1 << 23);
    ck_assert_ptr_null(cputime_reader_read(tree->reader, tree->walk, NULL, 0, &error));
    assert_contains(error->message, "CPU time");
    add_to_cgroup(tree, 4, "rstat_cpu", -(1 << 23));
    charge(tree, 4, 1, 9);
    read_and_check(tree, NULL, 0);
}
