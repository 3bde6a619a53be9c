/* `watch`: runs the guest to the next write to a variable. */
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/condition.h"
#include "runner/commands/debug/verbs/control.h"
#include "runner/commands/debug/verbs/print.h"
#include "runner/commands/debug/verbs/writer.h"

#define FILTER " if "

typedef struct {
    ExprScope *scope;
    char *text;
    const char *filter; /* an expression that must hold at the write, or NULL */
    Watchpoints *watchpoints;
    ExprResult *old, *new; /* NULL while it cannot be read */
    CaughtWrite write;
    GError *error;
} WriteWatch;

static void write_watch_clear(WriteWatch *watch)
{
    g_clear_pointer(&watch->watchpoints, watchpoints_free);
    g_clear_pointer(&watch->old, expr_result_free);
    g_clear_pointer(&watch->new, expr_result_free);
    g_free(watch->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WriteWatch, write_watch_clear)

static const TypedValue *value_on(const ExprResult *result, guint cpu)
{
    return result && cpu < result->values->len
               ? &g_array_index(result->values, ExprValue, cpu).typed
               : NULL;
}

static gboolean differs_on(const WriteWatch *watch, guint cpu)
{
    const TypedValue *old = value_on(watch->old, cpu), *new = value_on(watch->new, cpu);
    if (!old || !new)
        return old != new;
    double before, after;
    if (old->bit_size && typed_value_number(old, &before) && typed_value_number(new, &after))
        return before != after;
    return old->size != new->size || memcmp(old->bytes, new->bytes, old->size) != 0;
}

/* The first of the values that has changed, or -1. */
static int find_change(const WriteWatch *watch)
{
    for (guint cpu = 0; value_on(watch->old, cpu) || value_on(watch->new, cpu); cpu++)
        if (differs_on(watch, cpu))
            return (int)cpu;
    return -1;
}

/* A write to a pointer on the way to the value moves the watchpoints. */
static gboolean stops_here(void *data)
{
    WriteWatch *watch = data;
    watch->write = watchpoints_take_write(watch->watchpoints);
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    g_clear_pointer(&watch->old, expr_result_free);
    watch->old = watch->new;
    watch->new = expr_evaluate_reads(watch->scope, watch->text, reads, NULL);
    if (watch->write.to_result || find_change(watch) >= 0) {
        g_autofree char *holds =
            watch->filter ? condition_test(watch->scope, watch->filter, NULL, NULL) : NULL;
        if (!watch->filter || holds)
            return TRUE;
    }
    return !watchpoints_move(watch->watchpoints, reads, &watch->error);
}

static void show_value(GuestView *guest, const char *name, const ExprResult *result, guint cpu,
                       const SectionOut *out)
{
    const TypedValue *value = value_on(result, cpu);
    if (out->text) {
        g_autofree char *text = value ? print_value_text(guest, result, cpu, FALSE) : NULL;
        g_string_append_printf(out->text, "  %s: %s\n", name, text ? text : "(cannot be read)");
    }
    if (out->json && value) {
        g_autoptr(JsonNode) node = typed_value_json(value);
        json_out_node(out->json, name, node);
    } else if (out->json) {
        json_out_null(out->json, name);
    }
}

/* Of the values of a per-CPU expression, the one that has changed, or else the one that was
 * written. */
static guint value_to_show(const WriteWatch *watch)
{
    int changed = find_change(watch);
    for (guint cpu = 0; changed < 0 && value_on(watch->new, cpu); cpu++) {
        const ExprValue *value = &g_array_index(watch->new->values, ExprValue, cpu);
        if (watch->write.addr.value - value->addr.value < value->typed.size)
            return cpu;
    }
    return MAX(changed, 0);
}

static gboolean show_stop(Debugger *debugger, const WriteWatch *watch, const SectionOut *out,
                          GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    if (!guest)
        return FALSE;
    guint cpu = value_to_show(watch);
    gboolean per_cpu = (watch->new ? watch->new : watch->old)->per_cpu;
    g_autofree char *whose = per_cpu ? g_strdup_printf(" of CPU %u", cpu) : g_strdup("");
    g_autofree char *why = g_strdup_printf("%s%s %s", watch->text, whose,
                                           watch->write.to_result ? "was written" : "has changed");
    begin_state(debugger, why, out);
    if (out->json && per_cpu)
        json_out_uint(out->json, "of_cpu", cpu);
    show_value(guest, "old", watch->old, cpu, out);
    show_value(guest, "new", watch->new, cpu, out);
    show_writer(debugger, guest, &watch->write, out);
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}

static gboolean begin_watch(Debugger *debugger, WriteWatch *watch, GError **error)
{
    if (machine_options(run_machine(debugger->run))->gdb)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "under --gdb the stub is gdb's; use gdb's own watch");
    g_autoptr(ExprResult) type =
        debugger_look(debugger, error) ? expr_type(watch->scope, watch->text, error) : NULL;
    if (!type || (watch->filter && !condition_check(debugger, watch->filter, error)))
        return FALSE;
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    g_autoptr(GError) unread = NULL;
    watch->new = expr_evaluate_reads(watch->scope, watch->text, reads, &unread);
    /* A NULL pointer on the way may yet be set. */
    if (unread && (unread->domain == EXPR_ERROR || reads->len == 0)) {
        g_propagate_error(error, g_steal_pointer(&unread));
        return FALSE;
    }
    if (reads->len == 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s reads no memory, so nothing can write it",
                           watch->text);
    watch->watchpoints = watchpoints_new(debugger->run);
    return watchpoints_move(watch->watchpoints, reads, error);
}

gboolean command_watch(Debugger *debugger, const char *argument, const SectionOut *out,
                       GError **error)
{
    guint64 within_us = 0;
    g_auto(WriteWatch) watch = {.scope = debugger->scope,
                                .text = condition_split_within(argument, &within_us, error)};
    if (!watch.text)
        return FALSE;
    char *filter = strstr(watch.text, FILTER);
    if (filter) {
        *filter = '\0';
        watch.filter = filter + strlen(FILTER);
    }
    stand_still(debugger);
    if (!debugger_check_can_run(debugger, error) || !begin_watch(debugger, &watch, error))
        return FALSE;
    Probe probe = {.wants_stop = stops_here, .data = &watch};
    gboolean stopped = run_until_stopped(debugger, &probe, within_us, error);
    debugger_settle(debugger);
    if (watch.error)
        g_propagate_error(error, watch.error);
    if (!stopped || watch.error)
        return FALSE;
    return probe.has_stopped ? show_stop(debugger, &watch, out, error)
                             : write_state(debugger, NULL, out);
}
