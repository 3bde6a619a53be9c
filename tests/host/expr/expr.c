#include "host/expr/expr.h"

#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

static void declare_types(FakeKernel *fake)
{
    fake_enum(fake, "mood", "CALM BUSY=5");
    fake_struct(fake, "entity", "u64 vruntime; list_head node");
    fake_struct(fake, "task_struct",
                "s32 pid; char comm[16]; u32 low:3; s32 tilt:4; u32 high:9; mood mood; entity se; "
                "task_struct* parent; ptr stack; u16 grid[2][3]");
    fake_struct(fake, "rq", "u32 nr_running; task_struct* curr; ptr next");
    fake_struct(fake, "stats", "u64 count");
}

static VirtAddr add_task(FakeKernel *fake, VirtAddr task, int pid, const char *name)
{
    fake_set(fake, task, "task_struct", "pid", pid);
    fake_write(fake, fake_member(fake, task, "task_struct", "comm"), name, strlen(name));
    return task;
}

/* CPU 0 runs init_task, and CPU 1 its child "spin". */
static ExprScope *scope(void)
{
    FakeKernel *fake = fake_kernel_new(2);
    declare_types(fake);
    VirtAddr init = fake_symbol(fake, "init_task", fake_field(fake, "task_struct", "").size);
    VirtAddr tasks[] = {add_task(fake, init, 0, "swapper"),
                        add_task(fake, fake_new(fake, "task_struct"), 42, "spin")};
    fake_set(fake, tasks[1], "task_struct", "parent", init.value);
    fake_set(fake, tasks[1], "task_struct", "mood", 5);
    fake_set(fake, tasks[1], "task_struct", "se.vruntime", 777);
    guint32 bits = 5 | 0xd << 3 | 300 << 7;
    fake_write(fake, virt_add(tasks[1], fake_field(fake, "task_struct", "low").offset), &bits, 4);
    guint16 grid[] = {1, 2, 3, 4, 5, 6};
    fake_write(fake, fake_member(fake, tasks[1], "task_struct", "grid"), grid, sizeof grid);

    VirtAddr runqueues = fake_percpu_symbol(fake, "runqueues", "rq");
    VirtAddr stats = fake_new_percpu(fake, "stats");
    for (guint cpu = 0; cpu < 2; cpu++) {
        VirtAddr rq = fake_percpu(fake, runqueues, cpu);
        fake_set(fake, rq, "rq", "nr_running", cpu + 2);
        fake_set(fake, rq, "rq", "curr", tasks[cpu].value);
        fake_set(fake, rq, "rq", "next",
                 fake_member(fake, tasks[1], "task_struct", "se.node").value);
        fake_set(fake, fake_percpu(fake, stats, cpu), "stats", "count", 10 + cpu);
    }
    fake_write(fake, fake_symbol(fake, "stats_pointer", 8), &stats, 8);
    fake_write(fake, fake_symbol(fake, "mystery", 8), (gint32[]){-7, 9}, 8);
    fake_symbol(fake, "jiffie", 8);
    fake_write(fake, fake_symbol(fake, "jiffies", 8), &(guint64){4321}, 8);
    return test_keep(expr_scope_new(fake_target(fake), NULL));
}

/* The values, separated by " | ", or the error. */
static char *show(ExprScope *in, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ExprResult) result = expr_evaluate(in, text, &error);
    ck_assert_msg(!result != !error, "%s", text);
    if (!result)
        return test_format("error: %s", error->message);
    GString *shown = g_string_new(NULL);
    for (guint i = 0; i < result->values->len; i++) {
        g_autofree char *value = typed_value_text(
            &g_array_index(result->values, ExprValue, i).typed, &(ValueStyle){.one_line = TRUE});
        g_string_append_printf(shown, "%s%s", i ? " | " : "", value);
    }
    return test_keep(g_string_free(shown, FALSE));
}

static void check_values(const char *const cases[][2], size_t count)
{
    ExprScope *in = scope();
    for (size_t i = 0; i < count; i++) {
        char *shown = show(in, cases[i][0]);
        ck_assert_msg(g_str_equal(shown, cases[i][1]), "%s gave %s, not %s", cases[i][0], shown,
                      cases[i][1]);
    }
}

TEST(follows_members_pointers_and_indexes)
{
    static const char *const cases[][2] = {
        {"rq(1).curr->comm", "\"spin\""},
        {" rq( 1 ) . curr . parent -> comm ", "\"swapper\""},
        {"(*rq(1).curr).se.vruntime", "777"},
        {"rq(1).curr[0].pid", "42"},
        {"rq(1).curr->grid[1][2]", "6"},
        {"rq(1).curr->grid[0][1]@3", "{2, 3, 4}"},
        {"*(rq(1).curr->grid[1] + 1)", "5"},
        {"&rq(1).curr->grid[1][2] - &rq(1).curr->grid[0][0]", "5"},
        {"rq(1).curr->parent == &init_task", "1"},
        {"init_task.parent && init_task.parent->pid", "0"},
        {"container_of(rq(0).next, struct task_struct, se.node)->pid", "42"},
        {"offsetof(struct entity, node.prev)", "16"},
        {"sizeof(struct entity) + sizeof(init_task.parent->comm)", "40"},
        {"jiffies", "4321"},
    };
    check_values(cases, G_N_ELEMENTS(cases));
}

TEST(reads_bit_fields_and_enums)
{
    static const char *const cases[][2] = {
        {"rq(1).curr->low", "5"},     {"rq(1).curr->tilt", "-3"},
        {"rq(1).curr->high", "300"},  {"rq(1).curr->tilt + rq(1).curr->high", "297"},
        {"rq(1).curr->mood", "BUSY"}, {"rq(1).curr->mood == BUSY", "1"},
        {"(enum mood)0", "CALM"},
    };
    check_values(cases, G_N_ELEMENTS(cases));
}

TEST(reads_per_cpu_variables)
{
    static const char *const cases[][2] = {
        {"runqueues.nr_running", "2 | 3"},
        {"rq(cpu).curr->pid", "0 | 42"},
        {"per_cpu(runqueues, 1).nr_running", "3"},
        {"per_cpu(runqueues.curr, 1)->pid", "42"},
        {"per_cpu(runqueues, 1 - cpu).nr_running", "3 | 2"},
        {"per_cpu_ptr(&runqueues, 1)->nr_running", "3"},
        {"per_cpu_ptr((struct stats *)stats_pointer, cpu)->count", "10 | 11"},
    };
    check_values(cases, G_N_ELEMENTS(cases));
}

TEST(casts_and_calculates_as_c_does)
{
    static const char *const cases[][2] = {
        {"(int)mystery", "-7"},
        {"(int[2])mystery", "{-7, 9}"},
        {"((unsigned int *)&mystery)[1]", "9"},
        {"(u16)0x12345 + 0", "9029"},
        {"(bool)256 + 0", "1"},
        {"((const struct task_struct *)(unsigned long)rq(1).curr)->pid", "42"},
        {"1 + 2 * 3 - 8 / 2 % 3", "6"},
        {"10 - 3 - 2", "5"},
        {"1 << 4 | 3 & 6 ^ 1", "19"},
        {"-7 / 2", "-3"},
        {"-8 >> 1", "-4"},
        {"-1 < 0", "1"},
        {"-1 < jiffies", "0"},
        {"2 <= 2 && 3 >= 4 || 5 != 5 || !(2 > 1)", "0"},
        {"~0UL", "-1"},
        {"(-9223372036854775807 - 1) / -1", "-9223372036854775808"},
    };
    check_values(cases, G_N_ELEMENTS(cases));
}

TEST(says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"rq(1).cur", "struct rq has no member \"cur\"; did you mean \"curr\"?"},
        {"init_tsk", "did you mean \"init_task\"?"},
        {"mystery", "for mystery, and it is not among the globals whose types coldread knows; "
                    "cast it, as in (int)mystery"},
        {"*mystery", "cast it"},
        {"mystery[1]", "cast it"},
        {"mystery@2", "cast it"},
        {"sizeof(mystery)", "cast it"},
        {"per_cpu(mystery, 0)", "cast it"},
        {"jiffie", "cast it"},
        {"mystery.field", "the BTF gives no type for mystery"},
        {"mystery + 1", "the BTF gives no type for mystery"},
        {"rq(2)", "there is no CPU 2; the guest has CPUs 0 to 1"},
        {"rq(-1)", "there is no CPU -1"},
        {"rq()", "usage: rq(CPU)"},
        {"init_task.parent->pid", "parent is a NULL pointer"},
        {"*(int *)0xdead0000", "0xdead0000"},
        {"*init_task.stack", "cannot follow a void *"},
        {"init_task.comm[16]", "index 16 is outside an array of 16"},
        {"init_task.pid.x", "needs a struct or union"},
        {"init_task + 1", "expected a number or a pointer, not struct task_struct"},
        {"&init_task.low", "has no address"},
        {"(struct nope *)0", "the kernel has no struct nope"},
        {"(struct rq)5", "*(TYPE *)ADDRESS"},
        {"per_cpu(1, 0)", "takes a per-CPU variable"},
        {"init_task@1000000", "the limit is 1048576"},
        {"1 / 0", "division by zero"},
        {"1 << 64", "0 to 63"},
        {"rq(1", "column 5: expected \")\""},
        {"1 2", "column 3: expected an operator"},
        {"", "expected a value"},
        {"1ffff", "write hexadecimal with 0x"},
        {"99999999999999999999", "not a 64-bit number"},
        {"cgroup(\"web", "no closing quote"},
        {"cgroup(web)", "in quotes"},
    };
    ExprScope *in = scope();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char *shown = show(in, cases[i][0]);
        assert_contains(shown, "error: ");
        assert_contains(shown, cases[i][1]);
    }
}

static char *repeated(const char *piece, guint count)
{
    GString *text = g_string_new(NULL);
    while (count-- > 0)
        g_string_append(text, piece);
    return test_keep(g_string_free(text, FALSE));
}

TEST(refuses_what_is_too_long_or_too_deep)
{
    ExprScope *in = scope();
    ck_assert_str_eq(show(in, test_format("%s1%s", repeated("(", 60), repeated(")", 60))), "1");
    assert_contains(show(in, repeated("(", 4000)), "nested more than 64 deep");
    assert_contains(show(in, repeated("*", 4000)), "nested more than 64 deep");
    assert_contains(show(in, repeated("1+", 2000)), "nested more than 64 deep");
    assert_contains(show(in, repeated("a.", 2000)), "nested more than 64 deep");
    assert_contains(show(in, repeated("1", 5000)), "longer than 4096 bytes");
}

TEST(completes_names)
{
    static const char *const cases[][2] = {
        {"print rq(1).", "curr next nr_running"},
        {"print rq(1).n", "next nr_running"},
        {"print 1 + rq(cpu).curr->se.v", "vruntime"},
        {"print sizeof(init_task.parent->parent[0].p", "parent pid"},
        {"print ((struct entity *)0)->no", "node"},
        {"print init_ta", "init_task"},
        {"print per_", "per_cpu per_cpu_ptr"},
        {"print (struct ent", "entity"},
        {"print nope.", ""},
        {"print ).", ""},
    };
    ExprScope *in = scope();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        size_t start;
        g_auto(GStrv) words = expr_complete(in, cases[i][0], &start);
        ck_assert_str_eq(test_keep(g_strjoinv(" ", words)), cases[i][1]);
        ck_assert(!words[0] || g_str_has_prefix(words[0], cases[i][0] + start));
    }
}

/* show() insists on exactly one of a value and an error. */
TEST(any_sequence_of_tokens_gives_a_value_or_an_error)
{
    static const char *const tokens[] = {
        "rq(1)",     ".curr",     "->comm",    ".se",
        ".tilt",     ".grid",     "init_task", "mystery",
        "cpu",       "1",         "0",         "[1]",
        "(",         ")",         "*",         "&",
        "-",         "+",         "/",         "@",
        "<<",        ",",         "(int)",     "(struct rq *)",
        "(void)",    "(char[4])", "sizeof(",   "per_cpu(",
        "offsetof(", "struct rq", "task(1)",   "cgroup(\"a\")",
    };
    ExprScope *in = scope();
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    guint values = 0;
    for (guint round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 7); count > 0; count--)
            g_string_append(text, tokens[g_rand_int_range(random, 0, G_N_ELEMENTS(tokens))]);
        values += !g_str_has_prefix(show(in, text->str), "error: ");
        size_t start;
        g_strfreev(expr_complete(in, g_string_append_c(text, '.')->str, &start));
    }
    ck_assert_uint_gt(values, 300);
}

TEST(tells_what_it_has_read)
{
    ExprScope *in = scope();
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    g_autoptr(ExprResult) pid = expr_evaluate_reads(in, "rq(1).curr->pid", reads, NULL);
    g_autoptr(ExprResult) curr = expr_evaluate(in, "rq(1).curr", NULL);
    const ExprRead *first = &g_array_index(reads, ExprRead, 0), *last = first + reads->len - 1;
    ck_assert(first->addr.value == g_array_index(curr->values, ExprValue, 0).addr.value);
    ck_assert(first->size_bytes == 8 && !first->is_result);
    ck_assert(last->addr.value == g_array_index(pid->values, ExprValue, 0).addr.value);
    ck_assert(last->size_bytes == 4 && last->is_result);

    g_array_set_size(reads, 0);
    ck_assert(!expr_evaluate_reads(in, "init_task.parent->pid", reads, NULL));
    ck_assert_int_eq(reads->len, 1);
}
