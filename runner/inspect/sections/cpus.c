/* The sections `rq` and `cpus`. */
#include "runner/inspect/sections/show.h"

#include "runner/base/text.h"
#include "runner/base/text_table.h"

#define REGISTERS_A_LINE 4

static void runqueues_text(GuestView *guest, const GArray *runqueues, GString *text)
{
    g_autoptr(TextTable) table = table_new("%3s  %6s  %9s  %12s  %9s  %s");
    table_row(table, STYLE_PLAIN, "CPU", "LENGTH", "SWITCHES", "CLOCK (s)", "BEHIND", "RUNNING",
              NULL);
    for (guint cpu = 0; cpu < runqueues->len; cpu++) {
        const Runqueue *rq = &g_array_index(runqueues, Runqueue, cpu);
        guint64 lag_us = (guest_view_clock_ns(guest) - rq->clock_ns) / 1000;
        g_autofree char *lag = text_duration((double)lag_us);
        const char *current =
            rq->idle ? "idle" : table_format(table, "%d (%s)", rq->current_pid, rq->current_name);
        table_row(table, STYLE_PLAIN, table_format(table, "%u", rq->cpu),
                  table_format(table, "%u", rq->length),
                  table_format(table, "%" G_GUINT64_FORMAT, rq->switches),
                  table_format(table, "%.6f", (double)rq->clock_ns / 1e9), lag, NULL);
        table_cell(table, STYLE_PLAIN, "%s%s", current,
                   !rq->online         ? ", offline"
                   : rq->going_offline ? ", going offline"
                                       : "");
    }
    table_append(table, text);
}

gboolean show_runqueues(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                        GError **error)
{
    const GArray *runqueues = guest_view_runqueues(guest, error);
    if (!runqueues)
        return FALSE;
    if (out->text)
        runqueues_text(guest, runqueues, out->text);
    if (!out->json)
        return TRUE;

    json_out_array(out->json, out->key);
    for (guint cpu = 0; cpu < runqueues->len; cpu++) {
        const Runqueue *rq = &g_array_index(runqueues, Runqueue, cpu);
        json_out_object(out->json, NULL);
        json_out_uint(out->json, "cpu", rq->cpu);
        json_out_bool(out->json, "online", rq->online);
        json_out_bool(out->json, "going_offline", rq->going_offline);
        json_out_bool(out->json, "idle", rq->idle);
        json_out_uint(out->json, "length", rq->length);
        json_out_uint(out->json, "switches", rq->switches);
        json_out_uint(out->json, "clock_us", rq->clock_ns / 1000);
        json_out_int(out->json, "pid", rq->current_pid);
        json_out_string(out->json, "name", rq->current_name);
        json_out_end(out->json);
    }
    json_out_end(out->json);
    return TRUE;
}

static char *symbolize(GuestView *guest, guint64 value)
{
    return symbolizer_name(guest_view_symbolizer(guest), virt(value), FALSE);
}

static void cpu_text(GuestView *guest, guint cpu, GString *text)
{
    const CpuRegisters *registers = guest_view_registers(guest, cpu);
    render_line(text, "CPU %u: %s, interrupts %s", cpu,
                registers->halted         ? "halted"
                : registers->in_user_mode ? "in user mode"
                                          : "in the kernel",
                registers->interrupts_enabled ? "on" : "off");
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < registers->count; i++) {
        g_string_append_printf(line, "  %6s %016" G_GINT64_MODIFIER "x", registers->all[i].name,
                               registers->all[i].value);
        if ((i + 1) % REGISTERS_A_LINE == 0 || i + 1 == registers->count) {
            render_line(text, "%s", line->str);
            g_string_truncate(line, 0);
        }
    }
    for (guint i = 0; i < registers->count; i++) {
        g_autofree char *symbol = symbolize(guest, registers->all[i].value);
        if (symbol)
            render_line(text, "  %6s is %s", registers->all[i].name, symbol);
    }
    if (registers->in_user_mode)
        return;
    render_line(text, "  stack:");
    show_stack_text(guest, &(Task){.running = TRUE, .cpu = cpu}, text);
}

static void cpu_json(GuestView *guest, guint cpu, JsonOut *json)
{
    const CpuRegisters *registers = guest_view_registers(guest, cpu);
    g_autofree char *pc_symbol = symbolize(guest, registers->pc.value);
    json_out_object(json, NULL);
    json_out_uint(json, "cpu", cpu);
    json_out_bool(json, "halted", registers->halted);
    json_out_bool(json, "user_mode", registers->in_user_mode);
    json_out_bool(json, "interrupts_enabled", registers->interrupts_enabled);
    render_address(json, "pc", registers->pc.value);
    json_out_string(json, "symbol", pc_symbol);
    json_out_array(json, "registers");
    for (guint i = 0; i < registers->count; i++) {
        g_autofree char *symbol = symbolize(guest, registers->all[i].value);
        json_out_object(json, NULL);
        json_out_string(json, "name", registers->all[i].name);
        render_address(json, "value", registers->all[i].value);
        json_out_string(json, "symbol", symbol);
        json_out_end(json);
    }
    json_out_end(json);
    show_stack_members(guest, &(Task){.running = TRUE, .cpu = cpu}, json);
    json_out_end(json);
}

gboolean show_cpus(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                   GError **error)
{
    if (!guest_view_registers(guest, 0))
        return host_fail(error, HOST_ERROR_MISSING, "the vCPUs' registers were not read");
    for (guint cpu = 0; out->text && guest_view_registers(guest, cpu); cpu++)
        cpu_text(guest, cpu, out->text);
    if (out->json) {
        json_out_array(out->json, out->key);
        for (guint cpu = 0; guest_view_registers(guest, cpu); cpu++)
            cpu_json(guest, cpu, out->json);
        json_out_end(out->json);
    }
    return TRUE;
}
