#include "host/scx/queues.h"
#include "runner/inspect/bpf/render.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

#define BUILTIN (1 << 30)
#define WILD 0xdead000000000100

/* The scheduler's state is in variables on 6.12, and behind scx_root later. */
#define LAYOUTS "variables", "scx_root"

typedef struct {
    FakeKernel *fake;
    VirtAddr state, root, ops, exit_kind, exit_info, table_holder, globals;
    VirtAddr runqueues, table, custom[2], tasks[4];
} Guest;

static void declare_types(FakeKernel *fake)
{
    fake_enum(fake, "scx_enable_state", "SCX_ENABLING SCX_ENABLED SCX_DISABLING SCX_DISABLED");
    fake_enum(fake, "scx_exit_kind",
              "SCX_EXIT_NONE SCX_EXIT_DONE SCX_EXIT_ERROR=1024 SCX_EXIT_ERROR_STALL=1026");
    fake_enum(fake, "constants",
              "SCX_DSQ_FLAG_BUILTIN=1073741824 SCX_DSQ_GLOBAL=1073741825 SCX_TASK_QUEUED=1 "
              "SCX_DSQ_LNODE_ITER_CURSOR=1 SCX_OPSS_QUEUED=2 SCX_OPSS_QSEQ_SHIFT=2");
    fake_struct(fake, "sched_ext_ops", "ptr enqueue; char name[128]");
    fake_struct(fake, "scx_exit_info", "s32 kind; s64 exit_code; ptr reason; ptr msg; ptr dump");
    fake_struct(fake, "rb_root", "ptr rb_node");
    fake_struct(fake, "rhash_head", "ptr next");
    fake_struct(fake, "rhashtable", "ptr tbl");
    fake_struct(fake, "bucket_table", "u32 size; u32 nest; ptr future_tbl; ptr buckets[1]");
    fake_struct(fake, "scx_dispatch_q",
                "list_head list; rb_root priq; u32 nr; u64 id; rhash_head hash_node");
    fake_struct(fake, "scx_dsq_list_node", "list_head node; u32 flags");
    fake_struct(fake, "atomic_long_t", "s64 counter");
    fake_struct(fake, "sched_ext_entity",
                "ptr dsq; scx_dsq_list_node dsq_list; u32 flags; u32 weight; "
                "atomic_long_t ops_state; u64 slice; u64 dsq_vtime");
    fake_struct(fake, "task_struct", "s32 pid; char comm[16]; sched_ext_entity scx");
    fake_struct(fake, "scx_rq", "scx_dispatch_q local_dsq");
    fake_struct(fake, "rq", "u64 clock; scx_rq scx");
}

static void set_word(const Guest *guest, VirtAddr addr, guint64 value)
{
    fake_write(guest->fake, addr, &value, sizeof value);
}

static void place_in_root(Guest *guest)
{
    FakeKernel *fake = guest->fake;
    fake_struct(fake, "scx_event_stats", "s64 SCX_EV_ONE; s64 SCX_EV_TWO");
    fake_struct(fake, "scx_sched_pcpu", "u64 flags; scx_event_stats event_stats");
    fake_struct(fake, "scx_sched",
                "sched_ext_ops ops; rhashtable dsq_hash; ptr global_dsqs; ptr pcpu; u64 exit_kind; "
                "ptr exit_info");
    VirtAddr sched = fake_new(fake, "scx_sched");
    VirtAddr counters = fake_new_percpu(fake, "scx_sched_pcpu");
    guest->root = fake_symbol(fake, "scx_root", 8);
    set_word(guest, guest->root, sched.value);
    fake_set(fake, sched, "scx_sched", "pcpu", counters.value);
    for (guint cpu = 0; cpu < 2; cpu++)
        fake_set(fake, fake_percpu(fake, counters, cpu), "scx_sched_pcpu", "event_stats.SCX_EV_TWO",
                 20 + cpu);
    guest->ops = fake_member(fake, sched, "scx_sched", "ops");
    guest->exit_kind = fake_member(fake, sched, "scx_sched", "exit_kind");
    guest->exit_info = fake_member(fake, sched, "scx_sched", "exit_info");
    guest->table_holder = fake_member(fake, sched, "scx_sched", "dsq_hash");
    guest->globals = fake_member(fake, sched, "scx_sched", "global_dsqs");
}

static void place_in_variables(Guest *guest)
{
    guest->ops = fake_symbol(guest->fake, "scx_ops", 136);
    guest->exit_kind = fake_symbol(guest->fake, "scx_exit_kind", 8);
    guest->exit_info = fake_symbol(guest->fake, "scx_exit_info", 8);
    guest->table_holder = fake_symbol(guest->fake, "dsq_hash", 8);
    guest->globals = fake_symbol(guest->fake, "global_dsqs", 8);
}

static VirtAddr init_queue(const Guest *guest, VirtAddr queue, guint64 id)
{
    fake_list_init(guest->fake, fake_member(guest->fake, queue, "scx_dispatch_q", "list"));
    fake_set(guest->fake, queue, "scx_dispatch_q", "id", id);
    return queue;
}

static VirtAddr local_queue(const Guest *guest, guint cpu)
{
    return fake_member(guest->fake, fake_percpu(guest->fake, guest->runqueues, cpu), "rq",
                       "scx.local_dsq");
}

static VirtAddr add_task(const Guest *guest, VirtAddr queue, gint32 pid)
{
    FakeKernel *fake = guest->fake;
    VirtAddr task = fake_new(fake, "task_struct");
    fake_set(fake, task, "task_struct", "pid", pid);
    fake_set(fake, task, "task_struct", "scx.dsq", queue.value);
    fake_set(fake, task, "task_struct", "scx.flags", 1);
    fake_set(fake, task, "task_struct", "scx.weight", 100);
    fake_set(fake, task, "task_struct", "scx.slice", 4000000);
    fake_set(fake, task, "task_struct", "scx.dsq_vtime", 1000 - pid);
    fake_write(fake, fake_member(fake, task, "task_struct", "comm"), "\033spin", 5);
    fake_list_append(fake, fake_member(fake, queue, "scx_dispatch_q", "list"),
                     fake_member(fake, task, "task_struct", "scx.dsq_list.node"));
    return task;
}

static guint64 hash_link(const Guest *guest, guint queue)
{
    return fake_member(guest->fake, guest->custom[queue], "scx_dispatch_q", "hash_node").value;
}

/* Queues 7 and 1 share a bucket, which is locked. Queue 7 holds tasks 12 and 11, by vtime, with an
 * iterator's cursor between them; task 13 is in CPU 1's local queue. */
static void add_queues(Guest *guest)
{
    FakeKernel *fake = guest->fake;
    guest->runqueues = fake_percpu_symbol(fake, "runqueues", "rq");
    for (guint i = 0; i < 2; i++) {
        init_queue(guest, local_queue(guest, i), BUILTIN + 2);
        guest->custom[i] = init_queue(guest, fake_new(fake, "scx_dispatch_q"), i ? 1 : 7);
    }
    VirtAddr by_node = fake_alloc(fake, 8);
    set_word(guest, guest->globals, by_node.value);
    set_word(guest, by_node,
             init_queue(guest, fake_new(fake, "scx_dispatch_q"), BUILTIN + 1).value);

    guest->table = fake_new(fake, "bucket_table");
    set_word(guest, guest->table_holder, guest->table.value);
    fake_set(fake, guest->table, "bucket_table", "size", 1);
    set_word(guest, fake_member(fake, guest->table, "bucket_table", "buckets"),
             hash_link(guest, 0) | 1);
    set_word(guest, virt(hash_link(guest, 0)), hash_link(guest, 1));
    set_word(guest, virt(hash_link(guest, 1)), guest->table.value | 1);

    guest->tasks[0] = add_task(guest, guest->custom[0], 12);
    guest->tasks[1] = add_task(guest, guest->custom[0], 99);
    guest->tasks[2] = add_task(guest, guest->custom[0], 11);
    guest->tasks[3] = add_task(guest, local_queue(guest, 1), 13);
    fake_set(fake, guest->tasks[1], "task_struct", "scx.dsq_list.flags", 1);
    fake_set(fake, guest->custom[0], "scx_dispatch_q", "nr", 2);
    fake_set(fake, guest->custom[0], "scx_dispatch_q", "priq.rb_node", 8);
    fake_set(fake, local_queue(guest, 1), "scx_dispatch_q", "nr", 1);
}

static Guest guest_new(const char *layout)
{
    Guest guest = {fake_kernel_new(2)};
    declare_types(guest.fake);
    guest.state = fake_symbol(guest.fake, "scx_enable_state_var", 8);
    set_word(&guest, guest.state, 1);
    if (strcmp(layout, "scx_root") == 0)
        place_in_root(&guest);
    else
        place_in_variables(&guest);
    fake_write(guest.fake, fake_member(guest.fake, guest.ops, "sched_ext_ops", "name"), "mine", 4);
    add_queues(&guest);
    return guest;
}

static char *shown(const Guest *guest)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!render_scx(fake_target(guest->fake), &(SectionOut){.text = text}, &error))
        g_string_printf(text, "error: %s", error->message);
    return test_keep(g_string_free(text, FALSE));
}

TEST_EACH(queues_come_in_order_with_their_tasks, LAYOUTS)
{
    Guest guest = guest_new(param);
    g_autoptr(GRegex) spaces = g_regex_new(" +", 0, 0, NULL);
    char *text = test_keep(g_regex_replace_literal(spaces, shown(&guest), -1, 0, " ", 0, NULL));
    assert_contains(text, "scheduler mine: enabled");
    assert_contains(text, "the local queue of CPU 0: empty\n"
                          "the local queue of CPU 1: 1 task, first in, first out\n"
                          " pid name slice weight vtime\n"
                          " 13 \\x1bspin 4.0 ms 100 987\n"
                          "the global queue: empty\n"
                          "queue 0x1: empty\n"
                          "queue 0x7: 2 tasks, by vtime\n"
                          " pid name slice weight vtime\n"
                          " 12 \\x1bspin 4.0 ms 100 988\n"
                          " 11 \\x1bspin 4.0 ms 100 989\n"
                          "events:");
    assert_contains(text, guest.root.value ? "SCX_EV_TWO 41\n" : "counts no events");
}

TEST_EACH(a_task_knows_its_queue, LAYOUTS)
{
    Guest guest = guest_new(param);
    fake_set(guest.fake, guest.tasks[2], "task_struct", "scx.dsq", 0);
    fake_set(guest.fake, guest.tasks[2], "task_struct", "scx.ops_state.counter", 5 << 2 | 2);
    g_autoptr(ScxView) view = scx_view_new(fake_target(guest.fake), NULL);
    ScxTask task;
    ck_assert(scx_read_task(view, guest.tasks[0], &task, NULL) && task.runnable && !task.held);
    ck_assert_str_eq(test_keep(scx_queue_name(&task.queue)), "queue 0x7");
    ck_assert(scx_read_task(view, guest.tasks[3], &task, NULL));
    ck_assert_str_eq(test_keep(scx_queue_name(&task.queue)), "the local queue of CPU 1");
    ck_assert(scx_read_task(view, guest.tasks[2], &task, NULL) && task.held && !task.in_queue);
    ck_assert(!scx_read_task(view, virt(WILD), &task, NULL));
}

TEST_EACH(an_exit_is_read_while_the_kernel_has_it, LAYOUTS)
{
    Guest guest = guest_new(param);
    VirtAddr info = fake_new(guest.fake, "scx_exit_info");
    set_word(&guest, guest.exit_info, info.value);
    assert_lacks(shown(&guest), "exit:");

    set_word(&guest, guest.exit_kind, 1026);
    fake_set(guest.fake, info, "scx_exit_info", "kind", 1026);
    fake_set(guest.fake, info, "scx_exit_info", "msg", fake_string(guest.fake, "too slow").value);
    fake_set(guest.fake, info, "scx_exit_info", "dump", fake_string(guest.fake, "a\n\033b").value);
    assert_contains(shown(&guest), "enabled and leaving");
    assert_contains(shown(&guest), "exit: SCX_EXIT_ERROR_STALL (runnable task stall)\n  too slow\n"
                                   "the kernel's dump:\n  a\n  \\x1bb\n");
}

TEST_EACH(a_damaged_queue_costs_only_itself, LAYOUTS)
{
    Guest guest = guest_new(param);
    VirtAddr last = fake_member(guest.fake, guest.tasks[2], "task_struct", "scx.dsq_list.node");
    const guint64 damage[] = {last.value, WILD};
    for (gsize i = 0; i < G_N_ELEMENTS(damage); i++) {
        set_word(&guest, last, damage[i]);
        assert_contains(shown(&guest), " 988\n");
        assert_contains(shown(&guest), "the rest cannot be read");
        assert_contains(shown(&guest), " 987\n");
    }
}

TEST_EACH(a_damaged_table_costs_only_the_queues, LAYOUTS)
{
    Guest guest = guest_new(param);
    set_word(&guest, virt(hash_link(&guest, 1)), hash_link(&guest, 0));
    assert_contains(shown(&guest), "the dispatch queues form a cycle");
    fake_set(guest.fake, guest.table, "bucket_table", "size", G_MAXUINT32);
    assert_contains(shown(&guest), "the table of dispatch queues cannot be walked");
    assert_contains(shown(&guest), "scheduler mine");
    set_word(&guest, guest.state, 77);
    assert_contains(shown(&guest), "error: sched_ext is in the unknown state 77");
}

TEST(a_queue_in_both_halves_of_a_growing_table_is_listed_once)
{
    Guest guest = guest_new("scx_root");
    const char *sound = shown(&guest);
    fake_set(guest.fake, guest.table, "bucket_table", "future_tbl", guest.table.value);
    ck_assert_str_eq(shown(&guest), sound);
}

TEST(a_kernel_without_sched_ext_says_so)
{
    ck_assert_str_eq(shown(&(Guest){fake_kernel_new(1)}), "error: the kernel has no sched_ext");
}
