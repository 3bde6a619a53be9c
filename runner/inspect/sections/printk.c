/* The section `bpf_printk`: what BPF programs have printed. */
#include "runner/inspect/sections/printk.h"
#include "runner/inspect/sections/show.h"

#include <math.h>

#define LINES_SHOWN 200

static double time_us(const PrintkLine *line, guint64 zero_ns)
{
    return line->time_ns ? (double)(gint64)(line->time_ns - zero_ns) / 1000 : NAN;
}

void printk_line_append(GString *text, const PrintkLine *line, guint64 zero_ns)
{
    char when[G_ASCII_DTOSTR_BUF_SIZE] = "?";
    if (line->time_ns)
        g_ascii_formatd(when, sizeof when, "%.6f", time_us(line, zero_ns) / G_USEC_PER_SEC);
    render_line(text, "[%12s] CPU %u, task %d: %s", when, line->cpu, line->pid, line->text);
}

gboolean show_printk(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                     GError **error)
{
    g_autoptr(PrintkReader) printk = printk_reader_new(guest_view_target(guest), error);
    g_autoptr(GArray) lines = printk ? printk_reader_read(printk, error) : NULL;
    if (!lines)
        return FALSE;
    const SnapshotNotes *notes = guest_view_notes(guest);
    guint64 zero_ns = notes->clock_ns - MIN(notes->clock_ns, notes->run_us * 1000);
    guint first = lines->len - MIN(lines->len, LINES_SHOWN);
    guint64 earlier = first + printk_reader_lost(printk);
    if (out->text && earlier)
        render_line(out->text, "(%" G_GUINT64_FORMAT " earlier lines are not shown)", earlier);
    else if (out->text && !lines->len)
        render_line(out->text, "no BPF program has printed anything");
    for (guint i = first; out->text && i < lines->len; i++)
        printk_line_append(out->text, &g_array_index(lines, PrintkLine, i), zero_ns);
    if (!out->json)
        return TRUE;

    json_out_object(out->json, out->key);
    json_out_uint(out->json, "earlier", earlier);
    json_out_array(out->json, "lines");
    for (guint i = first; i < lines->len; i++) {
        const PrintkLine *line = &g_array_index(lines, PrintkLine, i);
        json_out_object(out->json, NULL);
        json_out_number(out->json, "t_us", time_us(line, zero_ns));
        json_out_uint(out->json, "cpu", line->cpu);
        json_out_int(out->json, "pid", line->pid);
        json_out_string(out->json, "text", line->text);
        json_out_end(out->json);
    }
    json_out_end(out->json);
    json_out_end(out->json);
    return TRUE;
}
