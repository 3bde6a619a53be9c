#include "host/psi/reading.h"

#include <string.h>

#define COPY_MAX_BYTES 2048
#define NOT_SETTLED G_MAXUINT64

/* Half of the delay with which the kernel queues a group's aggregator. */
#define DORMANT_FOR_NS 1000000000

typedef struct {
    Field cgroup_psi;
    Field group, enabled, lock_owner, percpu, total, averages, averaged, average_last, average_next;
    Field cpu, sequence, state_mask, times, state_start, aggregated;
    Field work;
    Constant aggregator, work_pending;
    Constant states[PSI_BUCKET_COUNT];
} PsiLayout;

static const FieldSpec psi_fields[] = {
    REQUIRED(PsiLayout, cgroup_psi, "cgroup", "psi"),
    REQUIRED(PsiLayout, group, "psi_group", ""),
    OPTIONAL(PsiLayout, enabled, "psi_group", "enabled"),
    REQUIRED(PsiLayout, lock_owner, "psi_group", "avgs_lock.owner", "avgs_lock.rtmutex.owner"),
    REQUIRED(PsiLayout, percpu, "psi_group", "pcpu"),
    REQUIRED(PsiLayout, total, "psi_group", "total"),
    REQUIRED(PsiLayout, averages, "psi_group", "avg"),
    REQUIRED(PsiLayout, averaged, "psi_group", "avg_total"),
    REQUIRED(PsiLayout, average_last, "psi_group", "avg_last_update"),
    REQUIRED(PsiLayout, average_next, "psi_group", "avg_next_update"),
    OPTIONAL(PsiLayout, work, "psi_group", "avgs_work.work.data"),
    OPTIONAL_CONSTANT(PsiLayout, work_pending, "WORK_STRUCT_PENDING_BIT"),
    REQUIRED(PsiLayout, cpu, "psi_group_cpu", ""),
    /* Where a group has no seqcount of its own, each CPU has one for all groups: psi_seq. */
    OPTIONAL(PsiLayout, sequence, "psi_group_cpu", "seq.sequence"),
    REQUIRED(PsiLayout, state_mask, "psi_group_cpu", "state_mask"),
    REQUIRED(PsiLayout, times, "psi_group_cpu", "times"),
    REQUIRED(PsiLayout, state_start, "psi_group_cpu", "state_start"),
    REQUIRED(PsiLayout, aggregated, "psi_group_cpu", "times_prev"),
    REQUIRED_CONSTANT(PsiLayout, aggregator, "PSI_AVGS"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_CPU_SOME], "PSI_CPU_SOME"),
    OPTIONAL_CONSTANT(PsiLayout, states[PSI_CPU_FULL], "PSI_CPU_FULL"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_MEMORY_SOME], "PSI_MEM_SOME"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_MEMORY_FULL], "PSI_MEM_FULL"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_IO_SOME], "PSI_IO_SOME"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_IO_FULL], "PSI_IO_FULL"),
    OPTIONAL_CONSTANT(PsiLayout, states[PSI_IRQ_FULL], "PSI_IRQ_FULL"),
    REQUIRED_CONSTANT(PsiLayout, states[PSI_NONIDLE], "PSI_NONIDLE"),
};

/* Where one state's figures lie. */
typedef struct {
    guint bucket, bit;
    Field time, aggregated;                             /* in a psi_group_cpu */
    Field total, averaged, averages[PSI_AVERAGE_COUNT]; /* in a psi_group */
} StateLayout;

struct PsiReader {
    Target *target;
    PsiLayout layout;
    StateLayout states[PSI_BUCKET_COUNT]; /* those that the kernel has */
    guint state_count;
    guint64 state_bits; /* all of theirs */
    guint cpu_copy_size;
    gboolean psi_is_embedded;
    VirtAddr system, sequence;
    const char *cgroups_absent, *irq_absent;
    guint64 now_ns;
    gboolean *updating; /* for each CPU, in this freeze */
};

/* Element [@row][@column] of an array whose rows have @columns elements of @size bytes. pahole
 * writes such an array as a flat one. */
static Field cell(Field array, guint row, guint column, guint columns, guint size)
{
    guint64 offset = ((guint64)row * columns + column) * size;
    if (column >= columns || offset + size > array.size)
        return (Field){0};
    return (Field){.offset = array.offset + offset, .size = size, .present = TRUE};
}

static gboolean place_states(PsiReader *psi, GError **error)
{
    const PsiLayout *layout = &psi->layout;
    for (guint bucket = 0; bucket < PSI_BUCKET_COUNT; bucket++) {
        if (!layout->states[bucket].present)
            continue;
        guint index = layout->states[bucket].value, row = layout->aggregator.value;
        StateLayout *state = &psi->states[psi->state_count++];
        *state = (StateLayout){.bucket = bucket,
                               .bit = index,
                               .time = field_element(layout->times, index),
                               .aggregated = cell(layout->aggregated, row, index,
                                                  layout->times.count, layout->times.stride),
                               .total = cell(layout->total, row, index, layout->averaged.count,
                                             layout->averaged.stride),
                               .averaged = field_element(layout->averaged, index)};
        for (guint a = 0; a < PSI_AVERAGE_COUNT; a++)
            state->averages[a] =
                cell(layout->averages, index, a, PSI_AVERAGE_COUNT, sizeof(guint64));
        if (index >= 32 || state->time.size != sizeof(guint32) || !state->aggregated.present)
            return host_fail(error, HOST_ERROR_MISSING,
                             "the kernel's PSI buckets are of a form that coldread does not know");
        psi->state_bits |= 1U << index;
        psi->cpu_copy_size = MAX(psi->cpu_copy_size, state->aggregated.offset + sizeof(guint32));
    }
    const Field others[] = {layout->sequence, layout->state_mask, layout->times,
                            layout->state_start};
    for (guint i = 0; i < G_N_ELEMENTS(others); i++)
        psi->cpu_copy_size = MAX(psi->cpu_copy_size, others[i].offset + others[i].size);
    return MAX(MAX(layout->group.size, layout->cpu.size), psi->cpu_copy_size) <= COPY_MAX_BYTES ||
           host_fail(error, HOST_ERROR_MISSING, "the kernel's PSI structs are too large");
}

/* A static key and an int both begin with their value. @otherwise is for a kernel without it. */
static gboolean is_switched_on(Target *target, const char *symbol, gboolean otherwise)
{
    g_auto(Reader) reader = {.target = target};
    guint32 value = reader_u32(&reader, reader_symbol(&reader, symbol));
    return reader.error ? otherwise : value != 0;
}

/* The kernel turns the accounting off whenever it finds the TSC unstable. */
static void watch_irq_switch(PsiReader *psi)
{
    if (!psi->irq_absent && !is_switched_on(psi->target, "sched_clock_irqtime", TRUE))
        psi->irq_absent = "the kernel has switched IRQ time accounting off (tsc=noirqtime, or an "
                          "unstable clock)";
}

PsiReader *psi_reader_new(Target *target, GError **error)
{
    if (!types_field(target->types, "psi_group", "pcpu").present)
        return host_fail_null(error, HOST_ERROR_MISSING, "the kernel was built without CONFIG_PSI");
    g_autoptr(PsiReader) psi = g_new0(PsiReader, 1);
    psi->target = target;
    psi->updating = g_new0(gboolean, target->cpu_count);
    if (!LAYOUT_RESOLVE(target->types, psi_fields, &psi->layout, error) ||
        !place_states(psi, error))
        return NULL;

    if (is_switched_on(target, "psi_disabled", FALSE))
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "PSI is switched off (psi=0 on the kernel's command line)");
    if (!is_switched_on(target, "psi_cgroups_enabled", TRUE))
        psi->cgroups_absent = "PSI is switched off for cgroups (cgroup_disable=pressure)";
    if (!psi->layout.states[PSI_IRQ_FULL].present)
        psi->irq_absent = "the kernel was built without CONFIG_IRQ_TIME_ACCOUNTING";
    watch_irq_switch(psi);

    psi->psi_is_embedded = psi->layout.cgroup_psi.size == psi->layout.group.size;

    g_auto(Reader) reader = {.target = target};
    psi->system = reader_symbol(&reader, "psi_system");
    if (!psi->layout.sequence.present)
        psi->sequence = reader_symbol(&reader, "psi_seq");
    return reader_check(&reader, error) ? g_steal_pointer(&psi) : NULL;
}

void psi_reader_free(PsiReader *psi)
{
    g_free(psi->updating);
    g_free(psi);
}

const char *psi_reader_absent(const PsiReader *psi, PsiMetric metric, gboolean machine)
{
    if (!machine && psi->cgroups_absent)
        return psi->cgroups_absent;
    if (metric == PSI_IRQ_FULL)
        return psi->irq_absent;
    if (metric == PSI_CPU_FULL && machine)
        return "the kernel defines no cpu.full for the whole machine";
    return psi->layout.states[metric].present ? NULL : "the kernel is too old to have it";
}

gboolean psi_reader_begin(PsiReader *psi, guint64 now_ns, GError **error)
{
    psi->now_ns = now_ns;
    watch_irq_switch(psi);
    g_auto(Reader) reader = {.target = psi->target};
    for (guint cpu = 0; !psi->layout.sequence.present && cpu < psi->target->cpu_count; cpu++)
        psi->updating[cpu] =
            reader_u32(&reader, target_percpu(psi->target, psi->sequence, cpu)) & 1;
    return reader_check(&reader, error);
}

PsiReading *psi_reading_new(guint cpu_count)
{
    PsiReading *reading =
        g_malloc0(sizeof(PsiReading) + cpu_count * (sizeof(PsiCpuReading) + sizeof(guint64)));
    reading->cpu_count = cpu_count;
    reading->settled_ns = (guint64 *)(reading->cpus + cpu_count);
    return reading;
}

static void decode_group(const PsiReader *psi, const guint8 *copy, PsiReading *out)
{
    const PsiLayout *layout = &psi->layout;
    out->average_last_ns = field_get(copy, layout->average_last);
    out->average_next_ns = field_get(copy, layout->average_next);
    for (const StateLayout *state = psi->states; state->bucket != PSI_NONIDLE; state++) {
        out->total_ns[state->bucket] = field_get(copy, state->total);
        out->averaged_ns[state->bucket] = field_get(copy, state->averaged);
        for (guint a = 0; a < PSI_AVERAGE_COUNT; a++)
            out->averages[state->bucket][a] = field_get(copy, state->averages[a]);
    }
}

static void decode_cpu(const PsiReader *psi, const guint8 *copy, PsiCpuReading *out)
{
    guint64 mask = field_get(copy, psi->layout.state_mask);
    out->state_start_ns = field_get(copy, psi->layout.state_start);
    out->active = 0;
    for (const StateLayout *state = psi->states; state < psi->states + psi->state_count; state++) {
        memcpy(&out->times_ns[state->bucket], copy + state->time.offset, sizeof(guint32));
        memcpy(&out->aggregated_ns[state->bucket], copy + state->aggregated.offset,
               sizeof(guint32));
        out->active |= (mask >> state->bit & 1) << state->bucket;
    }
}

static VirtAddr find_group(const PsiReader *psi, Reader *reader, VirtAddr cgroup)
{
    if (!cgroup.value)
        return psi->system;
    if (psi->psi_is_embedded)
        return field_addr(cgroup, psi->layout.cgroup_psi);
    /* The root cgroup has no group of its own. */
    VirtAddr group = reader_pointer(reader, cgroup, psi->layout.cgroup_psi);
    return group.value ? group : psi->system;
}

/* Most groups are idle on most CPUs. Once the kernel has aggregated all of an idle CPU's time,
 * nothing there changes without a change of state, so a look at that is enough. Returns whether
 * every CPU was still settled. */
static gboolean read_cpus(const PsiReader *psi, Reader *reader, PsiReading *out, gboolean *torn)
{
    const PsiLayout *layout = &psi->layout;
    guint8 spare[COPY_MAX_BYTES];
    gboolean unchanged = TRUE;
    out->latest_ns = 0;
    for (guint cpu = 0; cpu < out->cpu_count; cpu++) {
        const guint8 *bytes = reader_view(reader, target_percpu(psi->target, out->percpu, cpu),
                                          spare, psi->cpu_copy_size);
        guint64 start_ns = field_get(bytes, layout->state_start);
        gboolean is_idle = !(field_get(bytes, layout->state_mask) & psi->state_bits);
        gboolean updating = psi->updating[cpu] || (field_get(bytes, layout->sequence) & 1);
        out->latest_ns = MAX(out->latest_ns, start_ns);
        *torn |= updating;
        if (is_idle && start_ns == out->settled_ns[cpu] && start_ns != NOT_SETTLED)
            continue;
        PsiCpuReading *decoded = &out->cpus[cpu];
        decode_cpu(psi, bytes, decoded);
        gboolean settled =
            is_idle && !updating && !reader->error &&
            memcmp(decoded->times_ns, decoded->aggregated_ns, sizeof decoded->times_ns) == 0;
        out->settled_ns[cpu] = settled ? start_ns : NOT_SETTLED;
        unchanged = FALSE;
    }
    return unchanged;
}

/* Any task's change of state queues its groups' aggregators, to run 2 s later. So a group that has
 * none queued at two moments which are closer together than that has had no change in between. */
static gboolean is_aggregator_queued(const PsiLayout *layout, const guint8 *group)
{
    return !layout->work.present || !layout->work_pending.present ||
           (field_get(group, layout->work) >> (layout->work_pending.value & 63) & 1);
}

gboolean psi_reader_read(PsiReader *psi, VirtAddr cgroup, PsiReading *out, GError **error)
{
    const PsiLayout *layout = &psi->layout;
    g_auto(Reader) reader = {.target = psi->target};
    guint8 spare[COPY_MAX_BYTES];
    VirtAddr group = find_group(psi, &reader, cgroup);
    const guint8 *bytes = reader_view(&reader, group, spare, layout->group.size);
    VirtAddr percpu = virt(field_get(bytes, layout->percpu));
    gboolean is_other = group.value != out->group.value || percpu.value != out->percpu.value;
    for (guint cpu = 0; is_other && cpu < out->cpu_count; cpu++)
        out->settled_ns[cpu] = NOT_SETTLED;
    out->group = group;
    out->percpu = percpu;

    /* The aggregator moves each CPU's mark, and only then the totals, all under this mutex. */
    gboolean torn = field_get(bytes, layout->lock_owner) != 0;
    gboolean is_queued = is_aggregator_queued(layout, bytes);
    gboolean slept_on = out->dormant_at_ns && !is_other && !is_queued &&
                        psi->now_ns - out->dormant_at_ns < DORMANT_FOR_NS;
    gboolean unchanged = slept_on || read_cpus(psi, &reader, out, &torn);
    if (!unchanged || out->state != PSI_READ_WHOLE ||
        field_get(bytes, layout->average_last) != out->average_last_ns)
        decode_group(psi, bytes, out);
    out->state = layout->enabled.present && !field_get(bytes, layout->enabled) ? PSI_READ_DISABLED
                 : torn                                                        ? PSI_READ_TORN
                                                                               : PSI_READ_WHOLE;
    out->dormant_at_ns = unchanged && !is_queued && out->state == PSI_READ_WHOLE ? psi->now_ns : 0;
    return reader_check(&reader, error);
}

void psi_reader_prefetch(const PsiReader *psi, VirtAddr cgroup, const PsiReading *last)
{
    const PsiLayout *layout = &psi->layout;
    AddressSpace *space = psi->target->space;
    if (!last->group.value)
        return;
    address_space_prefetch(space, field_addr(cgroup, layout->cgroup_psi), 1);
    address_space_prefetch(space, field_addr(last->group, layout->lock_owner), 1);
    address_space_prefetch(space, field_addr(last->group, layout->average_last), 1);
    address_space_prefetch(space, field_addr(last->group, layout->work), 1);
    if (last->dormant_at_ns)
        return;
    view_prefetch((const guint8 *)last->settled_ns, last->cpu_count * sizeof(guint64));
    for (guint cpu = 0; cpu < last->cpu_count; cpu++)
        address_space_prefetch(
            space, field_addr(target_percpu(psi->target, last->percpu, cpu), layout->state_start),
            1);
}
