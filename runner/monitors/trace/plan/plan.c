#include "runner/base/error.h"
#include "runner/monitors/trace/plan/compiler.h"

#include <string.h>

#define OPEN_CALLS 4096
#define MIN_ROWS 4096
#define SPARE_CGROUPS 8 /* beside the scenario's own */
#define MAX_ROW_BYTES (16 << 20)

static void function_clear(PlanFunction *function)
{
    g_free(function->name);
    g_free(function->absent);
}

static void draft_clear(DraftProbe *draft)
{
    plan_note_clear(&draft->note);
}

static GArray *array_new(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

void plan_free(Plan *plan)
{
    for (TraceTable table = 0; table < TRACE_TABLES; table++)
        g_array_unref(plan->tables[table]);
    g_array_unref(plan->functions);
    g_array_unref(plan->notes);
    g_free(plan);
}

static void compiler_clear(PolicyCompiler *compiler)
{
    g_clear_pointer(&compiler->index, function_index_free);
    g_array_unref(compiler->drafts);
    g_hash_table_unref(compiler->number_sets);
    g_hash_table_unref(compiler->string_sets);
    g_hash_table_unref(compiler->function_numbers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PolicyCompiler, compiler_clear)

static int compare_sites(const void *a, const void *b)
{
    return memcmp(&((const DraftProbe *)a)->site, &((const DraftProbe *)b)->site,
                  sizeof(TraceSite));
}

/* A call counts once under a name, so those of one name are adjacent, and any that can count at
 * once come first. */
static int compare_drafts(const void *a, const void *b)
{
    const TraceProbe *left = &((const DraftProbe *)a)->probe,
                     *right = &((const DraftProbe *)b)->probe;
    int order = compare_sites(a, b);
    if (order == 0)
        order = (left->function > right->function) - (left->function < right->function);
    return order ? order : right->counts - left->counts;
}

/* Puts the probes of each site side by side, so that it is attached once. */
static void group_by_site(PolicyCompiler *compiler)
{
    Plan *plan = compiler->plan;
    guint count = compiler->drafts->len;
    g_array_sort(compiler->drafts, compare_drafts);
    DraftProbe *drafts = (DraftProbe *)compiler->drafts->data;
    g_autofree guint *positions = g_new(guint, count + 1);
    for (guint i = 0; i < count; i++)
        positions[drafts[i].number] = i;
    for (guint i = 0; i < count; i++) {
        if (i == 0 || drafts[i - 1].probe.last) {
            TraceSite site = drafts[i].site;
            site.first_probe = i;
            g_array_append_val(plan->tables[TRACE_TABLE_SITES], site);
        }
        drafts[i].probe.entry = positions[drafts[i].probe.entry];
        drafts[i].probe.last = i + 1 == count || compare_sites(&drafts[i], &drafts[i + 1]) != 0;
        g_array_append_val(plan->tables[TRACE_TABLE_PROBES], drafts[i].probe);
        g_array_append_val(plan->notes, drafts[i].note);
        drafts[i].note = (PlanNote){0};
    }
}

static gboolean number_programs(Plan *plan, GError **error)
{
    TraceConfig *config = &plan->header.config;
    const GArray *sites = plan->tables[TRACE_TABLE_SITES];
    guint raw_count = 0, own_count = 0;
    for (guint i = 0; i < sites->len; i++) {
        TraceSite *site = &g_array_index(sites, TraceSite, i);
        if (site->kind < TRACE_SITE_RAW_TRACEPOINT)
            continue;
        raw_count += site->kind == TRACE_SITE_RAW_TRACEPOINT;
        if (raw_count > TRACE_MAX_RAW_SITES)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "a trace policy may use at most %d different raw tracepoints",
                               TRACE_MAX_RAW_SITES);
        if (own_count - MIN(own_count, raw_count) == TRACE_MAX_BPF_SITES)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "a trace policy may use at most %d entries and exits of the "
                               "scheduler's functions; a subprogram counts once for each program "
                               "that calls it",
                               TRACE_MAX_BPF_SITES);
        site->program = TRACE_FIRST_OWN_PROGRAM + own_count;
        config->own[own_count].kind = site->kind;
        config->own[own_count++].first_probe = site->first_probe;
    }
    config->programs = TRACE_FIRST_OWN_PROGRAM + own_count;
    return TRUE;
}

static void size_plan(const PolicyCompiler *compiler)
{
    Plan *plan = compiler->plan;
    TracePlan *header = &plan->header;
    TraceConfig *config = &header->config;
    header->version = TRACE_PLAN_VERSION;
    for (TraceTable table = 0; table < TRACE_TABLES; table++)
        header->counts[table] = plan->tables[table]->len;
    for (guint i = 0; i < header->counts[TRACE_TABLE_PROBES]; i++) {
        const TraceProbe *probe = &g_array_index(plan->tables[TRACE_TABLE_PROBES], TraceProbe, i);
        config->uses_events |= probe->posting != 0;
        config->uses_pairs |= probe->role == TRACE_ROLE_EXIT;
        config->uses_depth |= probe->pairing == TRACE_PAIR_BY_DEPTH;
    }
    config->uses_paths |= config->uses_events;
    config->uses_flight = compiler->policy->flight_recorder;
    header->string_sets = g_hash_table_size(compiler->string_sets);
    header->cpus = compiler->guest->target->cpu_count;
    header->open_calls = config->uses_pairs ? OPEN_CALLS : 1;

    config->record_bytes =
        (offsetof(TraceRecord, texts) + compiler->texts * sizeof(TraceText) + 7) & ~7U;
    config->event_slots =
        config->uses_events ? compiler->policy->buffer_bytes / trace_slot_bytes(config) : 1;
    config->functions = plan->functions->len;
    guint64 pairs = (guint64)config->functions * (compiler->guest->cgroup_count + SPARE_CGROUPS);
    config->rows =
        config->functions + CLAMP(pairs, MIN_ROWS, MAX_ROW_BYTES / trace_row_bytes(config));
}

static gboolean describe_kernel(PolicyCompiler *compiler, GError **error)
{
    TraceSupport *support = &compiler->support;
    g_autoptr(GError) lack = NULL;
    if (!trace_support_read(compiler->guest->target, support, &lack))
        return runner_fail(error, RUNNER_ERROR_SKIP,
                           "tracing needs Linux 5.18 or later with CONFIG_BPF_EVENTS: %s",
                           lack->message);
    TracePlan *header = &compiler->plan->header;
    header->multi = support->has_multi && !compiler->policy->single_kprobes;
    header->pooled = support->pools_returns;
    header->config.at = support->offsets;
    header->config.runqueues = support->runqueues.value;
    header->config.percpu_offsets = support->percpu_offsets.value;
    g_strlcpy(header->config.agent_comm, basename(AGENT_PROGRAM), sizeof header->config.agent_comm);
    return TRUE;
}

static gboolean prepare_for_kprobes(PolicyCompiler *compiler, GError **error)
{
    TracePlan *header = &compiler->plan->header;
    compiler->index = function_index_new(compiler->guest->target, error);
    if (!compiler->index)
        return FALSE;
    header->multi = header->multi && function_index_has_ftrace(compiler->index);
    if (!header->multi && !compiler->support.has_kprobe_events)
        return runner_fail(error, RUNNER_ERROR_SKIP,
                           "the trace policy needs a kernel with CONFIG_KPROBE_EVENTS");
    return TRUE;
}

static gboolean compile_hooks(PolicyCompiler *compiler, GError **error)
{
    const GPtrArray *hooks = compiler->policy->hooks;
    for (guint i = 0; i < hooks->len; i++) {
        const PolicyHook *hook = hooks->pdata[i];
        if (hook->kind == HOOK_KPROBE && !hook->in_scheduler && !compiler->index &&
            !prepare_for_kprobes(compiler, error))
            return FALSE;
        if (!compiler_add_hook(compiler, i, error))
            return FALSE;
    }
    if (hooks->len && !compiler->drafts->len)
        return runner_fail(error, RUNNER_ERROR_SKIP,
                           "the kernel has none of the functions of the trace policy \"%s\"",
                           compiler->policy->name);
    return TRUE;
}

Plan *plan_compile(const Policy *policy, const PlanGuest *guest, GError **error)
{
    g_autoptr(Plan) plan = g_new0(Plan, 1);
    for (TraceTable table = 0; table < TRACE_TABLES; table++)
        plan->tables[table] = array_new(trace_element_bytes(table), NULL);
    plan->functions = array_new(sizeof(PlanFunction), (GDestroyNotify)function_clear);
    plan->notes = array_new(sizeof(PlanNote), (GDestroyNotify)plan_note_clear);

    g_auto(PolicyCompiler) compiler = {
        .plan = plan,
        .policy = policy,
        .guest = guest,
        .drafts = array_new(sizeof(DraftProbe), (GDestroyNotify)draft_clear),
        .number_sets = g_hash_table_new(NULL, NULL),
        .string_sets = g_hash_table_new(NULL, NULL),
        .function_numbers = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!describe_kernel(&compiler, error) || !compile_hooks(&compiler, error))
        return NULL;
    group_by_site(&compiler);
    if (!number_programs(plan, error))
        return NULL;
    size_plan(&compiler);
    return g_steal_pointer(&plan);
}

gboolean plan_has_kprobes(const Plan *plan)
{
    const GArray *sites = plan->tables[TRACE_TABLE_SITES];
    return sites->len && g_array_index(sites, TraceSite, 0).kind == TRACE_SITE_KPROBE;
}

GBytes *plan_encode(const Plan *plan)
{
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)&plan->header, sizeof plan->header);
    for (TraceTable table = 0; table < TRACE_TABLES; table++) {
        static const guint8 padding[8];
        guint size = plan->tables[table]->len * trace_element_bytes(table);
        g_byte_array_append(bytes, (const guint8 *)plan->tables[table]->data, size);
        g_byte_array_append(bytes, padding, trace_table_bytes(&plan->header, table) - size);
    }
    return g_byte_array_free_to_bytes(bytes);
}

void plan_drop_site(Plan *plan, guint site, const char *reason)
{
    const GArray *sites = plan->tables[TRACE_TABLE_SITES];
    if (site >= sites->len)
        return;
    const TraceProbe *probe = &g_array_index(plan->tables[TRACE_TABLE_PROBES], TraceProbe,
                                             g_array_index(sites, TraceSite, site).first_probe);
    do {
        PlanFunction *function = &g_array_index(plan->functions, PlanFunction, probe->function);
        PlanNote *entry = &g_array_index(plan->notes, PlanNote, probe->entry);
        if (entry->was_refused)
            continue;
        entry->was_refused = function->was_refused = TRUE;
        if (--function->sites == 0)
            function->absent =
                g_strdup_printf("the kernel would not probe \"%s\": %s", function->name, reason);
    } while (!probe++->last);
}
