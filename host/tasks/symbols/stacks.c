#include "host/tasks/symbols/stacks.h"

#include "host/arch/unwind.h"

struct StackReader {
    Unwinder *unwinder;
    Symbolizer *symbolizer;
};

StackReader *stack_reader_new(Target *target, Symbolizer *symbolizer, GError **error)
{
    Unwinder *unwinder = unwinder_new(target, error);
    if (!unwinder)
        return NULL;
    StackReader *reader = g_new0(StackReader, 1);
    *reader = (StackReader){unwinder, symbolizer};
    return reader;
}

void stack_reader_free(StackReader *reader)
{
    unwinder_free(reader->unwinder);
    g_free(reader);
}

void stack_free(Stack *stack)
{
    for (guint i = 0; i < stack->frames->len; i++)
        g_free(g_array_index(stack->frames, StackFrame, i).symbol);
    g_array_unref(stack->frames);
    g_free(stack->cut_short);
    g_free(stack);
}

/* Takes @calls and @failure. */
static Stack *symbolize(StackReader *reader, GArray *calls, GError *failure)
{
    Stack *stack = g_new0(Stack, 1);
    stack->frames = g_array_new(FALSE, FALSE, sizeof(StackFrame));
    stack->method = unwinder_method(reader->unwinder);
    stack->cut_short = failure ? g_strdup(failure->message) : NULL;
    for (guint i = 0; i < calls->len; i++) {
        const UnwoundFrame *call = &g_array_index(calls, UnwoundFrame, i);
        StackFrame frame = {call->pc,
                            symbolizer_name(reader->symbolizer, call->pc, call->is_return_address)};
        g_array_append_val(stack->frames, frame);
    }
    g_array_unref(calls);
    g_clear_error(&failure);
    return stack;
}

Stack *stack_reader_task(StackReader *reader, VirtAddr task)
{
    GError *failure = NULL;
    GArray *calls = unwind_task(reader->unwinder, task, STACK_DEPTH_MAX, &failure);
    return symbolize(reader, calls, failure);
}

Stack *stack_reader_cpu(StackReader *reader, const CpuRegisters *registers)
{
    GError *failure = NULL;
    GArray *calls = unwind_registers(reader->unwinder, registers, STACK_DEPTH_MAX, &failure);
    return symbolize(reader, calls, failure);
}
