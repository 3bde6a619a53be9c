#include "host/stacks/stacks.h"

struct StackReader {
    Unwinder *unwinder;
    Symbolizer *symbolizer;
    /* Most tasks sleep in the same few places. By UnwoundFrame.is_return_address, then by pc. */
    GHashTable *names[2];
};

StackReader *stack_reader_new(Target *target, Symbolizer *symbolizer, GError **error)
{
    Unwinder *unwinder = target->arch->unwinder_new(target, error);
    if (!unwinder)
        return NULL;
    StackReader *reader = g_new0(StackReader, 1);
    *reader = (StackReader){.unwinder = unwinder, .symbolizer = symbolizer};
    for (guint i = 0; i < G_N_ELEMENTS(reader->names); i++)
        reader->names[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return reader;
}

void stack_reader_free(StackReader *reader)
{
    for (guint i = 0; i < G_N_ELEMENTS(reader->names); i++)
        g_hash_table_unref(reader->names[i]);
    reader->unwinder->free(reader->unwinder);
    g_free(reader);
}

void stack_free(Stack *stack)
{
    g_array_unref(stack->frames);
    g_free(stack->cut_short);
    g_free(stack);
}

guint stack_hash(const void *stack)
{
    const GArray *frames = ((const Stack *)stack)->frames;
    guint hash = 0;
    for (guint i = 0; i < frames->len; i++)
        hash = hash * 31 + (guint)g_array_index(frames, StackFrame, i).pc.value;
    return hash;
}

gboolean stack_equal(const void *a, const void *b)
{
    const Stack *left = a, *right = b;
    guint count = left->frames->len;
    if (count != right->frames->len || g_strcmp0(left->cut_short, right->cut_short) != 0)
        return FALSE;
    return !count ||
           memcmp(left->frames->data, right->frames->data, count * sizeof(StackFrame)) == 0;
}

/* Takes @calls and @failure. */
static Stack *symbolize(StackReader *reader, GArray *calls, GError *failure)
{
    Stack *stack = g_new0(Stack, 1);
    stack->frames = g_array_sized_new(FALSE, FALSE, sizeof(StackFrame), calls->len);
    stack->method = reader->unwinder->method;
    stack->cut_short = failure ? g_strdup(failure->message) : NULL;
    for (guint i = 0; i < calls->len; i++) {
        const UnwoundFrame *call = &g_array_index(calls, UnwoundFrame, i);
        GHashTable *names = reader->names[call->is_return_address ? 1 : 0];
        void *key = GSIZE_TO_POINTER(call->pc.value), *name;
        if (!g_hash_table_lookup_extended(names, key, NULL, &name)) {
            name = symbolizer_name(reader->symbolizer, call->pc, call->is_return_address);
            g_hash_table_insert(names, key, name);
        }
        StackFrame frame = {
            .pc = call->pc,
            .symbol = name,
            .line = symbolizer_line(reader->symbolizer, call->pc, call->is_return_address)};
        g_array_append_val(stack->frames, frame);
    }
    g_array_unref(calls);
    g_clear_error(&failure);
    return stack;
}

Stack *stack_reader_task(StackReader *reader, VirtAddr task)
{
    GError *failure = NULL;
    GArray *calls =
        reader->unwinder->unwind_task(reader->unwinder, task, STACK_DEPTH_MAX, &failure);
    return symbolize(reader, calls, failure);
}

Stack *stack_reader_cpu(StackReader *reader, const CpuRegisters *registers)
{
    GError *failure = NULL;
    GArray *calls =
        reader->unwinder->unwind_cpu(reader->unwinder, registers, STACK_DEPTH_MAX, &failure);
    return symbolize(reader, calls, failure);
}
