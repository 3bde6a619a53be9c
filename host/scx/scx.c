#include "host/btf/value_parts.h"
#include "host/scx/private.h"

static const FieldSpec scx_fields[] = {
    REQUIRED(ScxLayout, name, "sched_ext_ops", "name"),
    OPTIONAL(ScxLayout, percpu, "scx_sched", "pcpu", "event_stats_cpu"),
    OPTIONAL(ScxLayout, events, "scx_sched_pcpu", "event_stats"),
    REQUIRED(ScxLayout, exit_kind, "scx_exit_info", "kind"),
    REQUIRED(ScxLayout, exit_code, "scx_exit_info", "exit_code"),
    REQUIRED(ScxLayout, exit_reason, "scx_exit_info", "reason"),
    REQUIRED(ScxLayout, exit_message, "scx_exit_info", "msg"),
    REQUIRED(ScxLayout, exit_dump, "scx_exit_info", "dump"),
    OPTIONAL(ScxLayout, exit_calls, "scx_exit_info", "bt"),
    OPTIONAL(ScxLayout, exit_call_count, "scx_exit_info", "bt_len"),
    REQUIRED_CONSTANT(ScxLayout, states[SCX_STATE_DISABLED], "SCX_DISABLED", "SCX_OPS_DISABLED"),
    REQUIRED_CONSTANT(ScxLayout, states[SCX_STATE_ENABLING], "SCX_ENABLING", "SCX_OPS_ENABLING"),
    REQUIRED_CONSTANT(ScxLayout, states[SCX_STATE_ENABLED], "SCX_ENABLED", "SCX_OPS_ENABLED"),
    REQUIRED_CONSTANT(ScxLayout, states[SCX_STATE_DISABLING], "SCX_DISABLING", "SCX_OPS_DISABLING"),
    REQUIRED_CONSTANT(ScxLayout, exit_done, "SCX_EXIT_DONE"),
    REQUIRED_CONSTANT(ScxLayout, exit_error, "SCX_EXIT_ERROR"),
};

static const struct {
    size_t slot;
    const char *members[2];
    const char *symbol;
} variable_specs[] = {
    {.slot = offsetof(ScxVariables, ops), .members = {"ops"}, .symbol = "scx_ops"},
    {.slot = offsetof(ScxVariables, exit_kind),
     .members = {"exit_kind"},
     .symbol = "scx_exit_kind"},
    {.slot = offsetof(ScxVariables, exit_info),
     .members = {"exit_info"},
     .symbol = "scx_exit_info"},
    {.slot = offsetof(ScxVariables, timeout),
     .members = {"watchdog_timeout"},
     .symbol = "scx_watchdog_timeout"},
    {.slot = offsetof(ScxVariables, queue_table), .members = {"dsq_hash"}, .symbol = "dsq_hash"},
    {.slot = offsetof(ScxVariables, global_queues),
     .members = {"pnode", "global_dsqs"},
     .symbol = "global_dsqs"},
};

VirtAddr scx_symbol(const Target *target, const char *name, const char *other)
{
    VirtAddr addr;
    if (symbols_lookup(target->symbols, name, &addr, NULL) ||
        (other && symbols_lookup(target->symbols, other, &addr, NULL)))
        return addr;
    return virt(0);
}

ScxView *scx_view_new(Target *target, GError **error)
{
    g_autoptr(ScxView) view = g_new0(ScxView, 1);
    view->target = target;
    view->state = scx_symbol(target, "scx_enable_state_var", "scx_ops_enable_state_var");
    if (!view->state.value)
        return host_fail_null(error, HOST_ERROR_MISSING, "the kernel has no sched_ext");
    if (!LAYOUT_RESOLVE(target->types, scx_fields, &view->layout, error))
        return NULL;
    view->root = scx_symbol(target, "scx_root", NULL);
    view->attach_count = scx_symbol(target, "scx_enable_seq", NULL);
    view->switching_all = scx_symbol(target, "scx_switching_all", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(variable_specs); i++) {
        ScxVariable *variable = G_STRUCT_MEMBER_P(&view->variables, variable_specs[i].slot);
        for (guint m = 0; m < 2 && variable_specs[i].members[m] && !variable->member.present; m++)
            variable->member =
                types_field(target->types, "scx_sched", variable_specs[i].members[m]);
        if (!variable->member.present)
            variable->symbol = scx_symbol(target, variable_specs[i].symbol, NULL);
    }
    return g_steal_pointer(&view);
}

void scx_view_free(ScxView *view)
{
    g_free(view);
}

VirtAddr scx_root(const ScxView *view, Reader *reader)
{
    return virt(view->root.value ? reader_u64(reader, view->root) : 0);
}

VirtAddr scx_variable_addr(const ScxView *view, Reader *reader, const ScxVariable *variable)
{
    if (!variable->member.present)
        return variable->symbol;
    VirtAddr root = scx_root(view, reader);
    return root.value ? field_addr(root, variable->member) : root;
}

const char *scx_state_name(ScxState state)
{
    static const char *const names[] = {"disabled", "enabling", "enabled", "disabling"};
    return names[state];
}

static ScxState read_state(const ScxView *view, Reader *reader)
{
    guint32 value = reader_u32(reader, view->state);
    for (guint state = 0; state < G_N_ELEMENTS(view->layout.states); state++) {
        if (view->layout.states[state].value == value)
            return state;
    }
    reader_fail(reader, HOST_ERROR_CORRUPT, "sched_ext is in the unknown state %u", value);
    return SCX_STATE_DISABLED;
}

static void read_scheduler(const ScxView *view, Reader *reader, ScxStatus *status)
{
    VirtAddr ops = scx_variable_addr(view, reader, &view->variables.ops);
    VirtAddr timeout = scx_variable_addr(view, reader, &view->variables.timeout);
    VirtAddr exit_kind = scx_variable_addr(view, reader, &view->variables.exit_kind);
    guint8 switching_all = 0;

    status->name = ops.value ? reader_chars(reader, ops, view->layout.name) : NULL;
    if (status->name && !*status->name)
        g_clear_pointer(&status->name, g_free);
    if (timeout.value && view->target->facts.hz)
        status->timeout_us = reader_u64(reader, timeout) * G_USEC_PER_SEC / view->target->facts.hz;
    status->exiting = status->state == SCX_STATE_DISABLING ||
                      (exit_kind.value && reader_u32(reader, exit_kind) != 0);
    if (view->switching_all.value)
        reader_bytes(reader, view->switching_all, &switching_all, sizeof switching_all);
    status->switched_all = switching_all != 0;
}

gboolean scx_read_status(ScxView *view, ScxStatus *status, GError **error)
{
    g_auto(Reader) reader = {.target = view->target};
    *status = (ScxStatus){.state = read_state(view, &reader)};
    if (view->attach_count.value)
        status->attach_count = reader_u64(&reader, view->attach_count);
    if (status->state != SCX_STATE_DISABLED)
        read_scheduler(view, &reader, status);
    return reader_check(&reader, error);
}

void scx_status_clear(ScxStatus *status)
{
    g_clear_pointer(&status->name, g_free);
}

static void event_free(void *event)
{
    g_free(((ScxEvent *)event)->name);
    g_free(event);
}

static void add_events(GPtrArray *events, const TypedValue *counters)
{
    ValueParts parts = value_parts(counters);
    for (guint i = 0; parts.shape == VALUE_SHAPE_RECORD && i < parts.count; i++) {
        const char *name;
        TypedValue counter = value_part(&parts, i, &name, NULL);
        if (i == events->len)
            g_ptr_array_add(events,
                            g_memdup2(&(ScxEvent){.name = g_strdup(name)}, sizeof(ScxEvent)));
        ScxEvent *event = events->pdata[i];
        event->count = (gint64)(event->count + value_parts(&counter).bits);
    }
}

GPtrArray *scx_read_events(ScxView *view, GError **error)
{
    const Types *types = view->target->types;
    Field counters = view->layout.events.present ? view->layout.events
                                                 : types_field(types, "scx_event_stats", "");
    g_auto(Reader) reader = {.target = view->target};
    VirtAddr root = scx_root(view, &reader);
    if (!view->layout.percpu.present || !counters.present)
        reader_fail(&reader, HOST_ERROR_MISSING, "this kernel's sched_ext counts no events");
    if (!root.value)
        reader_fail(&reader, HOST_ERROR_MISSING, "no scheduler is attached");

    VirtAddr copies = field_addr(reader_pointer(&reader, root, view->layout.percpu), counters);
    g_autofree void *copy = g_malloc(counters.size + 1);
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(event_free);
    for (guint cpu = 0; cpu < view->target->cpu_count; cpu++) {
        if (reader_bytes(&reader, target_percpu(view->target, copies, cpu), copy, counters.size))
            add_events(events, &(TypedValue){.types = types,
                                             .type_id = counters.type_id,
                                             .bytes = copy,
                                             .size = counters.size});
    }
    return reader_check(&reader, error) ? g_steal_pointer(&events) : NULL;
}
