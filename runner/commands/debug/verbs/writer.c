#include "runner/commands/debug/verbs/writer.h"

#include "runner/commands/debug/kernel_lines.h"
#include "runner/inspect/bpf/render.h"

/* The CPU has gone past the write, and its next instruction may be from another line. */
static Stack *stack_at_write(GuestView *guest, guint cpu, GError **error)
{
    Stack *stack = guest_view_stack(guest, &(Task){.running = TRUE, .cpu = cpu}, error);
    if (stack && stack->frames->len) {
        StackFrame *top = &g_array_index(stack->frames, StackFrame, 0);
        top->line = symbolizer_line(guest_view_symbolizer(guest), top->pc, TRUE);
    }
    return stack;
}

void show_writer(Debugger *debugger, GuestView *guest, const CaughtWrite *write,
                 const SectionOut *out)
{
    if (!write->happened) {
        if (out->text)
            render_line(out->text, "  the write was not caught; it may have come through another "
                                   "mapping, such as a loader's");
        if (out->json)
            json_out_null(out->json, "writer");
        return;
    }
    const Task *task = guest_view_current(guest, write->cpu);
    g_autoptr(GError) error = NULL;
    g_autoptr(Stack) stack = stack_at_write(guest, write->cpu, &error);
    const char *cut_short = stack ? stack->cut_short : error->message;
    g_autoptr(GError) no_lines = NULL;
    g_autoptr(GPtrArray) lines =
        stack ? kernel_lines_add(debugger->machine, stack->frames, &no_lines) : NULL;
    if (stack && !lines)
        run_warn(run_view(debugger->run), "the kernel's frames have no lines: %s",
                 no_lines->message);
    if (out->text) {
        if (task)
            render_line(out->text, "  written on CPU %u, in task %d (%s):", write->cpu, task->pid,
                        task->name);
        else
            render_line(out->text, "  written on CPU %u, in its idle task:", write->cpu);
        if (stack)
            render_frames(out->text, stack->frames);
        if (cut_short)
            render_line(out->text, "    (cut short: %s)", cut_short);
    }
    if (!out->json)
        return;
    json_out_object(out->json, "writer");
    json_out_uint(out->json, "cpu", write->cpu);
    json_out_int(out->json, "pid", task ? task->pid : 0);
    json_out_string(out->json, "name", task ? task->name : NULL);
    if (stack)
        render_frames_json(stack->frames, out->json, "frames");
    else
        json_out_null(out->json, "frames");
    json_out_string(out->json, "cut_short", cut_short);
    json_out_end(out->json);
}
