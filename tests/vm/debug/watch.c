/* The debugger's `watch`, on runs that have no seed. */
#include "tests/support/upstream.h"
#include "tests/vm/debug/converse.h"

#define SPINNERS "cgroups: {web: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 2}]}}\n"

/* The kernel writes jiffies at the address in its image, and never through the direct map. */
#define JIFFIES_ALIAS                                                                              \
    "*(unsigned long *)((unsigned long)&jiffies - 0xffffffff80000000 + "                           \
    "(unsigned long)phys_base + page_offset_base)"

/* The process that the agent started last, in its second thread. */
#define AGENT "container_of(task(1).signal->thread_head.prev, struct task_struct, thread_node)"
#define A_WORKER "container_of(" AGENT "->children.prev, struct task_struct, sibling)"

static double growth(JsonNode *replies, guint index)
{
    return json_number(replies, "[%u] result new", index) -
           json_number(replies, "[%u] result old", index);
}

static void check_kernel_variables(const char *kernel)
{
    test_write("busy.yaml", "machine: {cpus: 2}\n" SPINNERS);
    JsonNode *replies = converse(test_format("debug busy.yaml -k %s", kernel),
                                 "step 100ms\n"
                                 "watch rq(0).nr_switches\n"
                                 "watch rq(0).nr_switches\n"
                                 "watch rq(cpu).nr_switches if rq(0).cpu == 1 within 300ms\n"
                                 "watch rq(0).curr->pid\n"
                                 "print rq(0).curr->pid\n"
                                 "watch " JIFFIES_ALIAS "\n"
                                 "watch 6 * 7\n"
                                 "watch init_task\n"
                                 "watch jifies\n"
                                 "shell echo alive\n",
                                 1);
    for (guint i = 1; i <= 2; i++) {
        ck_assert(growth(replies, i) == 1);
        ck_assert(json_number(replies, "[%u] result writer cpu", i) == 0);
        assert_contains(json_text(replies, "[%u] result writer frames[0] symbol", i),
                        "__schedule+");
    }
    ck_assert(json_number(replies, "[2] result old") == json_number(replies, "[1] result new"));
    assert_contains(json_text(replies, "[3] error"), "did not happen within 300");
    assert_contains(json_text(replies, "[4] result why"), "has changed");
    ck_assert(json_number(replies, "[4] result new") == json_number(replies, "[5] result value"));
    ck_assert(growth(replies, 6) > 0 && json_is_null(replies, "[6] result writer"));
    assert_contains(json_text(replies, "[7] error"), "reads no memory");
    assert_contains(json_text(replies, "[8] error"), "at most 512 words");
    assert_contains(json_text(replies, "[9] error"), "did you mean \"jiffies\"?");
    ck_assert_str_eq(json_text(replies, "[10] result"), "alive\n");
}

TEST(stops_at_each_write_to_a_kernel_variable)
{
    check_kernel_variables("default");
}

SLOW_TEST_EACH(on_other_kernels, "debian:6.1", "debian:7.3")
{
    check_kernel_variables(param);
}

SLOW_TEST(shows_the_lines_of_a_kernel_that_has_a_vmlinux)
{
    test_write("busy.yaml", SPINNERS);
    JsonNode *replies = converse("debug busy.yaml -k small", "watch rq(0).nr_switches\n", 0);
    JsonNode *source = json_find(replies, "[0] result writer frames[0] source");
    ck_assert_str_eq(json_text(source, "function"), "__schedule");
    Outcome *line =
        run_shell("sed -n %.0fp '%s'", json_number(source, "line"), json_text(source, "file"));
    assert_contains(line->out, "rq->nr_switches++;");
}

TEST(stops_inside_a_step_which_then_goes_on)
{
    test_write("unplug.yaml", "machine: {cpus: 2}\n" SPINNERS "steps: [{at: 200ms, offline: 1}]\n");
    JsonNode *replies = converse("debug unplug.yaml -o results",
                                 "watch __num_online_cpus.counter\n"
                                 "shell cat /sys/devices/system/cpu/online\n",
                                 0);
    ck_assert(growth(replies, 0) == -1);
    ck_assert(json_number(replies, "[0] result writer cpu") == 1);
    assert_contains(writer_symbols(replies, 0), "take_cpu_down+");
    ck_assert_str_eq(json_text(replies, "[1] result"), "0\n");
    ck_assert_int_eq(json_length(json_load("results/result.json"), "steps"), 1);
}

static char *under_stale_home(const char *more)
{
    return test_format("debug task-move --scheduler '%s' %s",
                       test_build_path("tests/schedulers/stale_home.bpf.o"), more);
}

/* The scheduler's monitor watches the kind of the exit record too. */
TEST(leaves_a_schedulers_error_caught)
{
    JsonNode *replies = converse(under_stale_home("--scheduler-arg checks_home=1"),
                                 "watch scx_root->exit_info->kind within 10ms\nuntil 30s\n", 1);
    assert_contains(json_text(replies, "[0] error"), "did not happen");
    assert_contains(json_text(replies, "[1] result why"), "is still in place");
}

/* The pointer is the loader's, and the program writes through the kernel's mapping. */
TEST(shows_the_line_that_writes_to_an_arena)
{
    JsonNode *replies = converse(under_stale_home(""),
                                 "step 100ms\n"
                                 "watch states[" A_WORKER "->pid].enqueues\n",
                                 0);
    ck_assert(growth(replies, 1) == 1);
    ck_assert_str_eq(json_text(replies, "[1] result writer frames[0] source text"),
                     "state->enqueues++;");
}

SLOW_TEST(shows_the_line_in_a_scheduler_of_the_kernels)
{
    test_write("busy.yaml", SPINNERS);
    JsonNode *replies = converse(test_format("debug busy.yaml -k debian:7.3 --scheduler '%s'",
                                             test_example_scheduler("7.3", "scx_simple")),
                                 "watch vtime_now\nwatch map(\"stats\", 1)\n", 0);
    ck_assert(growth(replies, 0) > 0);
    assert_contains(json_text(replies, "[0] result writer frames[0] source text"), "vtime_now = ");
    ck_assert(growth(replies, 1) == 1);
    assert_contains(json_text(replies, "[1] result writer frames[0] source text"), "(*cnt_p)++");
    ck_assert(json_number(replies, "[1] result of_cpu") ==
              json_number(replies, "[1] result writer cpu"));
}
