/* What the kernel shows of a scheduler that has yet to attach. */
#include "host/kernel/log.h"
#include "runner/inspect/guest_view.h"
#include "runner/monitors/sched/attach/private.h"

#define LOOK_EVERY_US G_USEC_PER_SEC
#define LOG_LINES 64
#define QUOTED_LINES 3
#define LEVEL_WARNING 4

/* Either of the first two may be inlined. */
static gboolean is_in_verifier(const Stack *stack)
{
    for (guint i = 0; i < stack->frames->len; i++) {
        const char *symbol = g_array_index(stack->frames, StackFrame, i).symbol;
        if (symbol && g_regex_match_simple("^(bpf_prog_load|bpf_check|do_check_common)[.+]", symbol,
                                           G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

gboolean attacher_sees_verifier(Attacher *attacher)
{
    gint64 now_us = agent_now_us(attacher->run->agent);
    if (now_us - attacher->verifier_look_us < LOOK_EVERY_US)
        return FALSE;
    attacher->verifier_look_us = now_us;

    g_autoptr(GArray) registers = run_read_registers(attacher->run, NULL);
    g_autoptr(GuestView) guest = guest_view_new(attacher->run->target, registers, NULL);
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = 0; tasks && i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        g_autoptr(Stack) stack =
            task->runnable && !task->kernel_thread ? guest_view_stack(guest, task, NULL) : NULL;
        if (stack && is_in_verifier(stack))
            return TRUE;
    }
    return FALSE;
}

guint64 kernel_log_next_line(Target *target)
{
    g_autoptr(GArray) last = kernel_log_read(target, 1, NULL);
    return last && last->len ? g_array_index(last, LogRecord, 0).sequence + 1 : 0;
}

char *kernel_log_refusal(Target *target, guint64 first)
{
    g_autoptr(GArray) records = kernel_log_read(target, LOG_LINES, NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (guint i = 0; records && i < records->len && lines->len < QUOTED_LINES; i++) {
        const LogRecord *record = &g_array_index(records, LogRecord, i);
        if (record->sequence >= first && record->level <= LEVEL_WARNING &&
            g_regex_match_simple("^(sched_ext|bpf\\w*):", record->text,
                                 G_REGEX_RAW | G_REGEX_CASELESS, 0))
            g_ptr_array_add(lines, record->text);
    }
    return lines->len ? g_strjoinv("; ", (char **)lines->pdata) : NULL;
}
