/* Compiles many policies against one booted kernel. */
#include "runner/base/error.h"
#include "runner/machine/machine.h"
#include "runner/monitors/trace/plan/plan.h"
#include "runner/scenario/scenario.h"
#include "tests/support/live.h"
#include "tests/support/test.h"

static const char *const mistakes[][2] = {
    {"[{call: fd_instal}]",
     "1:9: the kernel has no function \"fd_instal\"; did you mean \"fd_install\""},
    {"[{call: sys_opena, syscall: true}]", "no system call \"sys_opena\"; did you mean \"sys_open"},
    {"[{call: 'qqq*'}]", "no function that can be probed and matches \"qqq*\""},
    {"[{call: '*'}]", "past its limit of 16384"},
    {"[{call: do_syscall_64}]", "does not let \"do_syscall_64\" be probed"},
    {"[{call: fd_install, args: [{index: 2}]}]", "no argument 2; it has 0 (fd), 1 (file)"},
    {"[{call: fd_install, args: [{index: fil}]}]", "did you mean \"file\""},
    {"[{call: sys_close, args: [{index: 1}]}]", "sys_close has no argument 1; it has 0 (fd)"},
    {"[{call: fd_install, args: [{index: 0, type: file}]}]", "fd is a number, not a file"},
    {"[{call: fd_install, task: 1}]", "file is a file, not a task"},
    {"[{call: fd_install, args: [{index: 1, resolve: f_flag}]}]", "did you mean \"f_flags\""},
    {"[{call: fd_install, args: [{index: 1, resolve: f_path}]}]", "wider than 64 bits"},
    {"[{call: fd_install, return: true, returnArg: {type: int}}]", "the return value is void"},
    {"[{call: fd_install, selectors: [{matchArgs: [{index: 1, operator: GT, values: [1]}]}]}]",
     "GT cannot be applied to a file"},
    {"[{call: fd_install, selectors: [{matchArgs: [{index: 0, operator: LT, values: [-1]}]}]}]",
     "does not fit in an unsigned integer of 32 bits"},
    {"tracepoints: [{subsystem: shed, event: sched_switch}]", "did you mean \"sched\""},
    {"tracepoints: [{subsystem: sched, event: sched_swich}]", "did you mean \"sched_switch\""},
    {"tracepoints: [{subsystem: sched, event: sched_swich, raw: true}]",
     "did you mean \"sched_switch\""},
    {"tracepoints: [{subsystem: sched, event: sched_switch, args: [{index: 1}]}]",
     "begin at index 4"},
};

static Plan *compile(const Machine *machine, const char *text, GError **error)
{
    g_autoptr(Policy) policy = policy_parse("policy", text, error);
    ck_assert_msg(policy, "%s", (*error)->message);
    return plan_compile(
        policy, &(PlanGuest){machine_target(machine), machine_agent(machine), "workload"}, error);
}

static void check_mistake(const Machine *machine, const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = compile(machine, text, &error);
    ck_assert_msg(!plan, "accepted: %s", text);
    assert_contains(error->message, message);
    ck_assert(error_is_usage(error));
}

/* The kernel's own description gives each argument its name and type. */
static void check_inference(const Machine *machine, const char *hook, const char *label,
                            ValueKind kind)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = compile(machine, hook, &error);
    assert_no_error(error);
    const PlanNote *note = &g_array_index(plan->notes, PlanNote, 0);
    ck_assert_str_eq(note->labels[0], label);
    ck_assert_int_eq(note->types[0].kind, kind);
}

TEST(names_what_the_kernel_lacks)
{
    g_autoptr(Machine) machine = live_boot("default");

    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++)
        check_mistake(machine, mistakes[i][0], mistakes[i][1]);
    check_inference(machine, "[{call: sys_openat, args: [{index: 1}]}]", "filename", VALUE_STRING);
    check_inference(machine, "[{call: sys_openat, args: [{index: 3}]}]", "mode", VALUE_NUMBER);
    check_inference(machine, "[{call: vfs_read, args: [{index: 3}]}]", "pos", VALUE_POINTER);
    check_inference(
        machine,
        "tracepoints: [{subsystem: syscalls, event: sys_enter_openat, args: [{index: 6}]}]",
        "filename", VALUE_STRING);
}
