#include "host/trace/task_calls.h"

#include "guest/trace/results.h"
#include "host/bpf/entries.h"
#include "host/trace/functions.h"
#include "host/trace/miss_counters.h"
#include "host/trace/private.h"

#define TASKS 2048
#define TASKS_PER_CPU 8 /* for its kernel threads */

/* Where a call's arguments lie in CallRecord.words. */
typedef struct {
    GArray *places; /* TypeMember */
    guint task_word, spread_word;
} CallShape;

static const char *pointee_name(const Types *types, guint32 id)
{
    return type_kind(types, id) == BTF_KIND_PTR ? type_name(types, type_element(types, id)) : "";
}

/* A kfunc with too many arguments for BPF's registers takes the rest in a struct scx_bpf_*_args. */
static CallShape shape_of(const Types *types, const GArray *parameters)
{
    CallShape shape = {.places = g_array_new(FALSE, FALSE, sizeof(TypeMember)),
                       .task_word = CALL_NO_WORD,
                       .spread_word = CALL_NO_WORD};
    for (guint i = 0; i < MIN(parameters->len, CALL_WORDS); i++) {
        TypeMember place = g_array_index(parameters, TypeMember, i);
        const char *pointee = pointee_name(types, place.type);
        place.bit_offset = (guint64)i * 64;
        if (g_pattern_match_simple("scx_bpf_*_args", pointee)) {
            g_autoptr(GArray) members = type_members(types, type_element(types, place.type));
            for (guint m = 0; m < members->len; m++)
                g_array_index(members, TypeMember, m).bit_offset += place.bit_offset;
            g_array_append_vals(shape.places, members->data, members->len);
            shape.spread_word = i;
            break;
        }
        if (g_str_equal(pointee, "task_struct") && shape.task_word == CALL_NO_WORD)
            shape.task_word = i;
        /* The verifier adds this one. */
        if (!g_str_equal(pointee, "bpf_prog_aux"))
            g_array_append_val(shape.places, place);
    }
    return shape;
}

static CallSite site_of(const Types *types, guint64 function, const GArray *parameters,
                        guint32 result)
{
    CallShape shape = shape_of(types, parameters);
    g_array_unref(shape.places);
    return (CallSite){.function = function,
                      .task_word = shape.task_word,
                      .spread_word = shape.spread_word,
                      .returns = type_resolve(types, result) != 0};
}

static gboolean plan_callbacks(BpfView *view, CallsPlan *plan, GError **error)
{
    g_autoptr(GArray) functions = scheduler_functions_read(view, error);
    for (guint i = 0; functions && i < functions->len && plan->count < CALLS_MAX_CALLBACKS; i++) {
        const SchedulerFunction *function = &g_array_index(functions, SchedulerFunction, i);
        if (!function->operation || function->has_arena_parameter)
            continue;
        CallSite site = site_of(bpf_view_target(view)->types, function->program_id,
                                function->parameters, function->result);
        if (site.task_word == 0 &&
            g_strlcpy(site.name, function->name, sizeof site.name) < sizeof site.name)
            plan->sites[plan->count++] = site;
    }
    plan->callbacks = plan->count;
    return functions != NULL;
}

static gboolean plan_kfuncs(Target *target, CallsPlan *plan, GError **error)
{
    static const char *const patterns[] = {"scx_bpf_*", "__scx_bpf_*", "bpf_iter_scx_dsq_new"};
    g_autoptr(FunctionIndex) index = function_index_new(target, error);
    for (guint p = 0; index && p < G_N_ELEMENTS(patterns); p++) {
        g_autoptr(GArray) found = function_index_find(
            index, &(FunctionQuery){.pattern = patterns[p], .merge_aliases = TRUE}, NULL);
        for (guint i = 0; found && i < found->len && plan->count < CALLS_MAX_SITES; i++) {
            const Function *function = &g_array_index(found, Function, i);
            guint32 prototype = types_find_prototype(target->types, function->symbol);
            g_autoptr(GArray) parameters = type_parameters(target->types, prototype);
            plan->sites[plan->count++] = site_of(target->types, function->addr.value, parameters,
                                                 type_element(target->types, prototype));
        }
    }
    return index != NULL;
}

gboolean task_calls_plan(BpfView *view, CallsPlan *plan, GError **error)
{
    Target *target = bpf_view_target(view);
    const ArchAbi *abi = target->arch->abi;
    typedef struct {
        Field pid, subject, stack, result, multi;
    } Layout;
    const FieldSpec fields[] = {
        REQUIRED(Layout, pid, "task_struct", "pid"),
        REQUIRED(Layout, subject, "task_struct", "scx.kf_tasks"),
        REQUIRED(Layout, stack, "pt_regs", abi->stack_register),
        REQUIRED(Layout, result, "pt_regs", abi->return_register),
        OPTIONAL(Layout, multi, "bpf_kprobe_multi_link", "fp"),
    };
    Layout layout;
    VirtAddr text_end;
    if (!LAYOUT_RESOLVE(target->types, fields, &layout, error) ||
        !symbols_lookup(target->symbols, "_etext", &text_end, error))
        return FALSE;
    if (!layout.multi.present)
        return host_fail(error, HOST_ERROR_MISSING, "the kernel lacks CONFIG_FPROBE");
    *plan = (CallsPlan){.config = {.text_start = target->facts.text.value,
                                   .text_end = text_end.value,
                                   .task_pid = layout.pid.offset,
                                   .task_subject = layout.subject.offset,
                                   .regs_sp = layout.stack.offset,
                                   .regs_result = layout.result.offset},
                        .tasks = TASKS + TASKS_PER_CPU * target->cpu_count};
    for (guint i = 0; i < MIN(abi->argument_register_count, CALL_WORDS); i++)
        plan->config.regs_args[i] =
            types_field(target->types, "pt_regs", abi->argument_registers[i]).offset;
    return plan_callbacks(view, plan, error) && plan_kfuncs(target, plan, error);
}

static gboolean read_own_map(const CallLog *log, const char *name, void *out, guint32 size,
                             GError **error)
{
    VirtAddr addr;
    return bpf_entries_locate_own(log->view, log->maps, name, size, 0, &addr, error) &&
           address_space_read(bpf_view_target(log->view)->space, addr, out, size, error);
}

CallLog *call_log_new(Target *target, GError **error)
{
    g_autoptr(CallLog) log = g_new0(CallLog, 1);
    CallsState state;
    TraceState trace;
    if (!(log->view = bpf_view_new(target, error)) ||
        !(log->maps = bpf_view_maps(log->view, error)) ||
        !read_own_map(log, CALLS_STATE_MAP, &state, sizeof state, error) ||
        !read_own_map(log, TRACE_STATE_MAP, &trace, sizeof trace, error) ||
        !(log->functions = scheduler_functions_read(log->view, error)) ||
        !miss_counters_total(log->view, CALLS_PROGRAM_PREFIX, &log->skipped, error))
        return NULL;
    if (!state.started_ns)
        return host_fail_null(error, HOST_ERROR_FAULT, "the recorder of calls was still starting");
    log->clock_offset_ns = trace.clock_offset_ns;
    log->started_ns = state.started_ns + trace.clock_offset_ns;
    log->no_room = state.no_room;
    return g_steal_pointer(&log);
}

void call_log_free(CallLog *log)
{
    g_clear_pointer(&log->functions, g_array_unref);
    g_clear_pointer(&log->maps, g_ptr_array_unref);
    g_clear_pointer(&log->view, bpf_view_free);
    g_free(log);
}

/* What a register holds beyond a narrower value is not part of it. */
static CallValue value_of(const Types *types, const char *name, guint32 type, guint64 bits)
{
    guint spare = 64 - 8 * CLAMP(type_size(types, type), 1, WORD_BYTES);
    return (CallValue){.name = name,
                       .type = type,
                       .value = type_is_signed(types, type)
                                    ? (guint64)((gint64)(bits << spare) >> spare)
                                    : bits << spare >> spare};
}

/* Names @call, and gives the parameters and the result type of its function. */
static GArray *identify(const CallLog *log, const CallRecord *record, TaskCall *call,
                        guint32 *result)
{
    const Target *target = bpf_view_target(log->view);
    for (guint i = 0; !record->caller && i < log->functions->len; i++) {
        const SchedulerFunction *function = &g_array_index(log->functions, SchedulerFunction, i);
        if (function->operation && function->program_id == record->function) {
            call->operation = function->operation;
            call->function = function->name;
            call->place = function->code;
            *result = function->result;
            return g_array_ref(function->parameters);
        }
    }
    Symbol symbol;
    if (!record->caller || !symbols_at(target->symbols, virt(record->function), &symbol))
        return NULL;
    guint32 prototype = types_find_prototype(target->types, symbol.name);
    call->function = symbol.name;
    *result = type_element(target->types, prototype);
    return type_parameters(target->types, prototype);
}

static void add_call(const CallLog *log, const CallRecord *record, gboolean is_own, GArray *calls)
{
    const Types *types = bpf_view_target(log->view)->types;
    TaskCall call = {.time_ns = record->time_ns + log->clock_offset_ns,
                     .cpu = record->cpu,
                     .is_own = is_own,
                     .place = virt(record->caller),
                     .has_result = record->has_result != 0};
    guint32 result = 0;
    g_autoptr(GArray) parameters = record->time_ns ? identify(log, record, &call, &result) : NULL;
    if (!parameters)
        return;
    g_autoptr(GArray) places = shape_of(types, parameters).places;
    call.result = value_of(types, "", result, record->result);
    call.arguments = g_array_new(FALSE, FALSE, sizeof(CallValue));
    for (guint i = 0; i < places->len; i++) {
        const TypeMember *place = &g_array_index(places, TypeMember, i);
        if (place->bit_offset / 64 >= CALL_WORDS)
            break;
        CallValue value = value_of(types, place->name, place->type,
                                   record->words[place->bit_offset / 64] >> place->bit_offset % 64);
        g_array_append_val(call.arguments, value);
    }
    g_array_append_val(calls, call);
}

typedef struct {
    guint32 tid;
    TaskCalls calls;
} Search;

static gboolean find_task(const BpfEntry *entry, void *data)
{
    Search *search = data;
    if (memcmp(entry->key, &search->tid, sizeof search->tid) != 0)
        return TRUE;
    search->calls = *(const TaskCalls *)entry->values;
    return FALSE;
}

static void call_clear(void *call)
{
    g_array_unref(((TaskCall *)call)->arguments);
}

static int compare_calls(const void *a, const void *b)
{
    guint64 first = ((const TaskCall *)a)->time_ns, second = ((const TaskCall *)b)->time_ns;
    return (first > second) - (first < second);
}

GArray *call_log_read(const CallLog *log, guint32 tid, guint64 *earlier, GError **error)
{
    const BpfMap *map = bpf_maps_find(log->maps, CALLS_TASKS_MAP);
    Search search = {.tid = tid};
    if (!map || map->key_size != sizeof tid || map->value_size != sizeof(TaskCalls))
        return host_fail_null(error, HOST_ERROR_CORRUPT,
                              "the calls were recorded by another version of coldread");
    if (!bpf_entries_visit(log->view, map, find_task, &search, error))
        return NULL;
    const TaskCalls *found = &search.calls;
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(TaskCall));
    g_array_set_clear_func(calls, call_clear);
    for (guint i = 0; i < CALLS_OWN; i++)
        add_call(log, &found->records[(found->own_count + i) % CALLS_OWN], TRUE, calls);
    for (guint i = 0; i < CALLS_OTHER; i++)
        add_call(log, &found->records[CALLS_OWN + (found->other_count + i) % CALLS_OTHER], FALSE,
                 calls);
    g_array_sort(calls, compare_calls);
    *earlier = found->own_count + found->other_count - calls->len;
    return calls;
}
