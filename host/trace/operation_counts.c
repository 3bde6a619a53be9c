#include "host/trace/operation_counts.h"

#include "host/trace/scheduler_functions.h"

typedef struct {
    Field stats, runs;
} CountLayout;

static const FieldSpec count_fields[] = {
    REQUIRED(CountLayout, stats, "bpf_prog", "stats"),
    REQUIRED(CountLayout, runs, "bpf_prog_stats", "cnt"),
};

static void count_clear(void *count)
{
    g_free(((OperationCount *)count)->operation);
}

static guint64 read_runs(Reader *reader, const CountLayout *layout, const BpfProgram *program)
{
    VirtAddr counter =
        field_addr(reader_pointer(reader, program->addr, layout->stats), layout->runs);
    guint64 runs = 0;
    for (guint cpu = 0; cpu < reader->target->cpu_count; cpu++)
        runs += reader_u64(reader, target_percpu(reader->target, counter, cpu));
    return runs;
}

GArray *operation_counts_read(BpfView *view, GError **error)
{
    g_auto(Reader) reader = {.target = bpf_view_target(view)};
    CountLayout layout;
    g_autoptr(GArray) functions = scheduler_functions_read(view, error);
    g_autoptr(GPtrArray) programs = functions ? bpf_view_programs(view, error) : NULL;
    if (!programs || !LAYOUT_RESOLVE(reader.target->types, count_fields, &layout, error))
        return NULL;

    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(OperationCount));
    g_array_set_clear_func(counts, count_clear);
    for (guint i = 0; i < functions->len; i++) {
        const SchedulerFunction *function = &g_array_index(functions, SchedulerFunction, i);
        for (guint j = 0; function->operation && j < programs->len; j++) {
            const BpfProgram *program = programs->pdata[j];
            if (program->id != function->program_id)
                continue;
            OperationCount count = {.operation = g_strdup(function->operation),
                                    .runs = read_runs(&reader, &layout, program)};
            g_array_append_val(counts, count);
        }
    }
    return reader_check(&reader, error) ? g_steal_pointer(&counts) : NULL;
}
