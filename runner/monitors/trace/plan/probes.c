/* Turns a hook into probes: one for each place that it stands for, and one more for each exit. */
#include "host/base/suggest.h"
#include "host/trace/tracepoints.h"
#include "runner/base/error.h"
#include "runner/monitors/trace/plan/compiler.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_COMPILED_FILTERS (1 << 18)
#define EVENTS_FOLDER "/sys/kernel/tracing/events"

void plan_note_clear(PlanNote *note)
{
    for (guint i = 0; i < TRACE_SOURCES; i++)
        g_clear_pointer(&note->labels[i], g_free);
}

/* Returns the index of the PlanFunction that @name is counted under. */
static guint note_function(PolicyCompiler *compiler, const PolicyHook *hook, const char *name)
{
    GArray *functions = compiler->plan->functions;
    name = hook->name ? hook->name : hook_is_glob(hook) ? name : hook->place.name;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(compiler->function_numbers, name));
    if (!number) {
        PlanFunction function = {.name = g_strdup(name)};
        g_array_append_val(functions, function);
        number = functions->len;
        g_hash_table_insert(compiler->function_numbers, function.name, GUINT_TO_POINTER(number));
    }
    PlanFunction *function = &g_array_index(functions, PlanFunction, number - 1);
    function->in_scheduler |= hook->in_scheduler;
    function->is_timed |= hook_is_paired(hook);
    function->is_named |= hook->name || !hook_is_glob(hook);
    return number - 1;
}

static void note_absence(PolicyCompiler *compiler, const PolicyHook *hook, const char *name,
                         const GError *why)
{
    guint number = note_function(compiler, hook, name);
    PlanFunction *function = &g_array_index(compiler->plan->functions, PlanFunction, number);
    if (!function->sites && !function->absent)
        function->absent = g_strdup(why->message);
}

static gboolean bind_arg(const PolicyCompiler *compiler, const Signature *signature,
                         const PolicyArg *arg, guint source, Parameter *out, GError **error)
{
    return signature_bind(signature, compiler->guest->target->types, arg,
                          source == TRACE_SOURCE_RETURN, out, error) ||
           location_prefix_error(arg->location, error);
}

static gboolean bind_task(const PolicyCompiler *compiler, const Signature *signature,
                          const PolicyPlace *place, TraceProbe *probe, GError **error)
{
    PolicyArg arg = place->task;
    Parameter task = {0};
    arg.type.kind = VALUE_TASK;
    if (arg.location.file && !bind_arg(compiler, signature, &arg, TRACE_SOURCE_TASK, &task, error))
        return FALSE;
    probe->fetches[TRACE_SOURCE_TASK] = task.fetch;
    g_free(task.name);
    return TRUE;
}

/* The return value is reported unasked if the kernel says what it is. */
static PolicyArg result_of(const PolicyHook *hook, const Signature *signature)
{
    PolicyArg arg = hook->return_arg;
    arg.reported = hook->returns &&
                   (arg.location.file ||
                    (!signature->result.unusable && signature->result.type.kind != VALUE_UNKNOWN));
    for (guint i = 0; !arg.location.file && i < hook->filters->len; i++)
        if (g_array_index(hook->filters, PolicyFilter, i).subject == FILTER_RETURN)
            arg.location = g_array_index(hook->filters, PolicyFilter, i).location;
    for (guint i = 0; !arg.location.file && i < hook->arg_count; i++)
        if (hook->args[i].size_arg == TRACE_SOURCE_RETURN)
            arg.location = hook->args[i].location;
    if (arg.reported && !arg.location.file)
        arg.location = hook->place.location;
    return arg;
}

static char *unique_label(const PlanNote *note, const char *label, guint source)
{
    for (guint i = 0; i < source; i++)
        if (g_strcmp0(note->labels[i], label) == 0)
            return g_strdup_printf("%s_%u", label, source);
    return g_strdup(label);
}

static gboolean bind_values(PolicyCompiler *compiler, const PolicyHook *hook,
                            const Signature *signature, TraceProbe *probe, PlanNote *note,
                            GError **error)
{
    guint texts = 1; /* the binary's */
    for (guint source = 0; source <= TRACE_SOURCE_RETURN; source++) {
        PolicyArg arg = source < TRACE_MAX_ARGS ? hook->args[source] : result_of(hook, signature);
        Parameter value;
        if (!arg.location.file || arg.type.kind == VALUE_SKIPPED)
            continue;
        if (!bind_arg(compiler, signature, &arg, source, &value, error))
            return FALSE;
        if (value.fetch.kind != TRACE_FETCH_NUMBER)
            value.fetch.text = texts++;
        value.fetch.size_source = arg.size_arg;
        probe->fetches[source] = value.fetch;
        compiler->plan->header.config.uses_buffers |= value.type.kind == VALUE_BUFFER;
        note->types[source] = value.type;
        if (arg.reported) {
            note->labels[source] = unique_label(note, arg.label ? arg.label : value.name, source);
            probe->reported |= 1U << source;
        }
        g_free(value.name);
    }

    for (guint i = 0; i < hook->arg_count; i++)
        if (note->types[i].kind == VALUE_BUFFER &&
            note->types[hook->args[i].size_arg].kind != VALUE_NUMBER)
            return location_fail(hook->args[i].location, error,
                                 "%s returns no number that could be the size of this buffer",
                                 signature->name);

    const TraceOffsets *at = &compiler->support.offsets;
    probe->fetches[TRACE_SOURCE_BINARY] =
        (TraceFetch){.kind = TRACE_FETCH_FILE,
                     .from_task = 1,
                     .hops = 1,
                     .size = 8,
                     .offsets = {at->task_mm, compiler->support.mm_binary}};
    /* Events do not carry the cgroup's path, so it takes a text that they never reach. */
    probe->fetches[TRACE_SOURCE_CGROUP] =
        (TraceFetch){.kind = TRACE_FETCH_KERNFS,
                     .from_task = 1,
                     .hops = 2,
                     .size = 8,
                     .text = TRACE_SOURCES - 1,
                     .offsets = {at->task_cgroups, at->set_cgroup, at->cgroup_node}};
    note->types[TRACE_SOURCE_BINARY].kind = note->types[TRACE_SOURCE_CGROUP].kind = VALUE_STRING;
    note->types[TRACE_SOURCE_TASK] =
        (ValueType){.kind = VALUE_NUMBER, .size = 4, .is_signed = FALSE};
    if (probe->posting)
        compiler->texts = MAX(compiler->texts, texts);
    return bind_task(compiler, signature, &hook->place, probe, error);
}

static TraceSite site_of_tracepoint(const PolicyHook *hook, const Signature *signature)
{
    if (hook->kind == HOOK_TRACEPOINT)
        return (TraceSite){.kind = TRACE_SITE_TRACEPOINT,
                           .program = TRACE_PROGRAM_TRACEPOINTS,
                           .target = signature->event_id};
    TraceSite site = {.kind = TRACE_SITE_RAW_TRACEPOINT};
    g_strlcpy(site.name, signature->name, sizeof site.name);
    return site;
}

/* Where the call ends that began at @entry. */
static TraceSite exit_site_of(const PolicyHook *hook, const Signature *end, TraceSite entry)
{
    if (hook->kind != HOOK_KPROBE)
        return site_of_tracepoint(hook, end);
    entry.kind = hook->in_scheduler ? TRACE_SITE_BPF_EXIT : TRACE_SITE_KRETPROBE;
    return entry;
}

static TraceProbe entry_of(const PolicyCompiler *compiler, const PolicyHook *hook)
{
    const TracePlan *header = &compiler->plan->header;
    guint32 selectors = G_MAXUINT32 >> (32 - MAX(hook->selector_count, 1));
    /* Returns that go through the function graph tracer do not have the caller's stack pointer. */
    TracePairing pairing = !hook->returns                     ? TRACE_PAIR_BY_TASK
                           : hook->in_scheduler               ? TRACE_PAIR_BY_FRAME
                           : header->multi && !header->pooled ? TRACE_PAIR_BY_DEPTH
                                                              : TRACE_PAIR_BY_STACK;
    return (TraceProbe){.role = hook_is_paired(hook) ? TRACE_ROLE_ENTRY : TRACE_ROLE_INSTANT,
                        .pairing = pairing,
                        .entry = compiler->drafts->len,
                        .selectors = selectors,
                        .posting = compiler->policy->max_events ? selectors & ~hook->silent : 0,
                        .reported = 1U << TRACE_SOURCE_BINARY,
                        .slower_than_ns = MIN(hook->slower_than_us, G_MAXUINT64 / 1000) * 1000};
}

static void add_draft(PolicyCompiler *compiler, TraceSite site, const TraceProbe *probe,
                      PlanNote *note)
{
    DraftProbe draft = {
        .site = site, .probe = *probe, .note = *note, .number = compiler->drafts->len};
    g_array_append_val(compiler->drafts, draft);
    *note = (PlanNote){0};
}

/* @end is where a call ends, and is @start again unless the hook has "until". */
static gboolean add_probes(PolicyCompiler *compiler, guint number, const Signature *start,
                           const Signature *end, TraceSite site, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    g_auto(PlanNote) note = {.hook = hook->number,
                             .message = hook->message,
                             .tags = hook->tags,
                             .has_selectors = hook->selector_count > 0,
                             .is_paired = hook_is_paired(hook)};
    TraceProbe entry = entry_of(compiler, hook);
    if (!bind_values(compiler, hook, start, &entry, &note, error) ||
        !compiler_add_filters(compiler, hook, note.types, &entry, error))
        return FALSE;
    TraceProbe leave = entry;
    leave.role = TRACE_ROLE_EXIT;
    leave.fetches[TRACE_SOURCE_TASK] = (TraceFetch){0};
    leave.reported &= 1U << TRACE_SOURCE_RETURN;
    entry.reported &= ~leave.reported;
    if (!compiler_add_filters(compiler, hook, note.types, &leave, error) ||
        (hook->until.name && !bind_task(compiler, end, &hook->until, &leave, error)))
        return FALSE;

    entry.counts = leave.filter_count == 0;
    leave.counts = TRUE;
    entry.function = leave.function = note_function(compiler, hook, start->name);
    PlanFunction *counted = &g_array_index(compiler->plan->functions, PlanFunction, entry.function);
    counted->sites++;
    counted->counts_returns |= !entry.counts;
    g_clear_pointer(&counted->absent, g_free);
    add_draft(compiler, site, &entry, &note);
    if (hook_is_paired(hook))
        add_draft(compiler, exit_site_of(hook, end, site), &leave, &note);
    return TRUE;
}

static gboolean check_size(const PolicyCompiler *compiler, const PolicyHook *hook, guint functions,
                           GError **error)
{
    guint64 probes = compiler->drafts->len + (guint64)functions * (1 + hook->returns);
    guint64 filters =
        compiler->plan->tables[TRACE_TABLE_FILTERS]->len + (guint64)functions * hook->filters->len;
    if (probes > TRACE_MAX_PROBES || filters > MAX_COMPILED_FILTERS)
        return location_fail(
            hook->place.location, error,
            "\"%s\" matches %u functions, which takes the policy past its limit of %d "
            "entries and exits, with %d filters among them",
            hook->regex ? hook->regex : hook->place.name, functions, TRACE_MAX_PROBES,
            MAX_COMPILED_FILTERS);
    return TRUE;
}

/* A glob leaves out the functions that its arguments do not fit, as long as some do. */
static gboolean add_kprobe(PolicyCompiler *compiler, guint number, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    FunctionQuery query = {.pattern = hook->place.name,
                           .syscall = hook->syscall,
                           .syscall_given = hook->syscall_given,
                           .regex = hook->regex,
                           .merge_aliases = hook->name != NULL};
    g_autoptr(GArray) functions = function_index_find(compiler->index, &query, error);
    if (!functions || !check_size(compiler, hook, functions->len, error))
        return FALSE;
    guint drafts_before = compiler->drafts->len;
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = &g_array_index(functions, Function, i);
        g_autoptr(Signature) signature = signature_of_function(compiler->guest->target, function);
        TraceSite site = {.kind = TRACE_SITE_KPROBE,
                          .program = function->is_entry_point ? TRACE_PROGRAM_SYSCALLS
                                                              : TRACE_PROGRAM_FUNCTIONS,
                          .target = function->addr.value};
        g_clear_error(&failure);
        if (strchr(function->symbol, '.') && !strchr(hook->place.name, '.') &&
            (hook->arg_count || hook->place.task.location.file))
            location_set_error(hook->place.location, &failure,
                               "the compiler made %s, and may have changed its arguments; to read "
                               "them all the same, call it by that name",
                               function->symbol);
        else if (add_probes(compiler, number, signature, signature, site, &failure))
            continue;
        if (!hook_is_glob(hook))
            break;
        note_absence(compiler, hook, function->name, failure);
    }
    if (!failure || (hook_is_glob(hook) && compiler->drafts->len > drafts_before))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean add_scheduler_probes(PolicyCompiler *compiler, guint number,
                                     const SchedulerFunction *function, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    TraceSite site = {.kind = TRACE_SITE_BPF_ENTRY, .target = function->program_id};
    if (function->has_arena_parameter)
        return location_fail(
            hook->place.location, error,
            "the kernel does not let %s be traced, as it takes a pointer into an arena",
            function->name);
    if (g_strlcpy(site.name, function->name, sizeof site.name) >= sizeof site.name)
        return location_fail(hook->place.location, error, "the name %s is too long to be traced",
                             function->name);
    g_autoptr(Signature) signature =
        signature_of_scheduler_function(compiler->guest->target->types, function);
    return add_probes(compiler, number, signature, signature, site, error);
}

/* A callback also goes by the name of its operation. */
static gboolean add_scheduler_hook(PolicyCompiler *compiler, guint number, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    const GArray *functions = compiler->guest->scheduler;
    const char *wanted = hook->place.name;
    if (!functions)
        return host_fail(error, HOST_ERROR_MISSING,
                         "\"bpf:%s\" is a function of the scheduler, but the run starts with none",
                         wanted);
    guint drafts_before = compiler->drafts->len;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; i < functions->len && (!failure || hook_is_glob(hook)); i++) {
        const SchedulerFunction *function = &g_array_index(functions, SchedulerFunction, i);
        if (!g_ptr_array_find_with_equal_func(names, function->name, g_str_equal, NULL))
            g_ptr_array_add(names, (char *)function->name);
        if (fnmatch(wanted, function->name, 0) != 0 && g_strcmp0(wanted, function->operation) != 0)
            continue;
        g_clear_error(&failure);
        if (!add_scheduler_probes(compiler, number, function, &failure) && hook_is_glob(hook))
            note_absence(compiler, hook, function->name, failure);
    }
    if (compiler->drafts->len > drafts_before && (!failure || hook_is_glob(hook)))
        return TRUE;
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    g_autofree char *hint = suggest_several(wanted, names);
    return host_fail(error, HOST_ERROR_MISSING, "the scheduler has no function \"%s\"%s", wanted,
                     *hint || hook_is_glob(hook) ? hint : "; it may have been inlined");
}

static void explain_absence(Agent *agent, const PolicyPlace *place, GError **error)
{
    g_autofree char *folder = g_build_filename(EVENTS_FOLDER, place->subsystem, NULL);
    g_autoptr(GPtrArray) entries = agent_list(agent, folder, NULL);
    gboolean has_subsystem = entries != NULL;
    if (!entries && !(entries = agent_list(agent, EVENTS_FOLDER, error)))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(names, ((AgentEntry *)entries->pdata[i])->name);
    const char *name = has_subsystem ? place->name : place->subsystem;
    g_autofree char *hint = suggest_several(name, names);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the kernel has no %s \"%s\"%s",
                has_subsystem ? "tracepoint" : "subsystem of tracepoints", name, hint);
}

/* Finds a raw tracepoint in the BTF, and any other in the guest's tracefs. Where the kernel lacks
 * it, the error is HOST_ERROR_MISSING, with near names. */
static Signature *describe_tracepoint(const PlanGuest *guest, HookKind kind,
                                      const PolicyPlace *place, GError **error)
{
    if (kind == HOOK_RAW_TRACEPOINT)
        return signature_of_raw_tracepoint(guest->target, place->name, error);
    g_autofree char *path =
        g_build_filename(EVENTS_FOLDER, place->subsystem, place->name, "format", NULL);
    g_autoptr(GError) failure = NULL;
    g_autofree char *format = agent_read_text(guest->agent, path, &failure);
    if (format)
        return signature_of_tracepoint(guest->target->types, place->name, format);
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        explain_absence(guest->agent, place, error);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

static gboolean add_tracepoint(PolicyCompiler *compiler, guint number, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    g_autoptr(Signature) start =
        describe_tracepoint(compiler->guest, hook->kind, &hook->place, error);
    g_autoptr(Signature) end =
        start && hook->until.name
            ? describe_tracepoint(compiler->guest, hook->kind, &hook->until, error)
            : NULL;
    return start && (end || !hook->until.name) &&
           add_probes(compiler, number, start, end ? end : start, site_of_tracepoint(hook, start),
                      error);
}

gboolean compiler_add_hook(PolicyCompiler *compiler, guint number, GError **error)
{
    const PolicyHook *hook = compiler->policy->hooks->pdata[number];
    g_autoptr(GError) failure = NULL;
    if ((hook->in_scheduler          ? add_scheduler_hook
         : hook->kind == HOOK_KPROBE ? add_kprobe
                                     : add_tracepoint)(compiler, number, &failure))
        return TRUE;
    if (!g_error_matches(failure, HOST_ERROR, HOST_ERROR_MISSING)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (!hook->optional)
        return location_fail(hook->place.location, error, "%s", failure->message);
    note_absence(compiler, hook, hook->place.name, failure);
    return TRUE;
}
