#include "runner/commands/debug/kernel_lines.h"

#include "kernels/tools/tool.h"
#include "runner/commands/exec/gdb.h"

/* @place is "FILE:LINE", with perhaps more after it. The first place of an address is the innermost
 * of any inlined functions, and the last is in the frame's own function. */
static void add_place(StackFrame *frame, const char *function, const char *place, GPtrArray *lines)
{
    const char *colon = strrchr(place, ':');
    guint number = colon ? (guint)g_ascii_strtoull(colon + 1, NULL, 10) : 0;
    if (number == 0)
        return;
    char *file = g_strndup(place, colon - place);
    SourceLine *line = (SourceLine *)frame->line;
    if (line) {
        g_free(line->near_file);
        line->near_file = file;
        line->near_number = number;
        g_free(line->function);
    } else {
        frame->line = line = g_new(SourceLine, 1);
        *line = (SourceLine){.file = file, .number = number, .text = g_strdup("")};
        g_ptr_array_add(lines, line);
    }
    line->function = g_strdup(function);
}

/* For each address, @output has that address, and then pairs of a function and a place. */
static void read_places(const char *output, const GPtrArray *frames, GPtrArray *lines)
{
    g_auto(GStrv) rows = g_strsplit(output, "\n", -1);
    guint seen = 0;
    for (char **row = rows; row[0] && row[1]; row++) {
        if (g_str_has_prefix(*row, "0x")) {
            seen++;
        } else if (seen > 0 && seen <= frames->len) {
            add_place(frames->pdata[seen - 1], row[0], row[1], lines);
            row++;
        }
    }
}

GPtrArray *kernel_lines_add(const Machine *machine, GArray *frames, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)source_line_free);
    const char *vmlinux = machine_kernel(machine)->elf_path;
    guint64 offset;
    if (!gdb_symbol_offset(machine, &offset, error))
        return NULL;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "addr2line", "--addresses", "--functions", "--inlines", "-e",
                            vmlinux, NULL);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    for (guint i = 0; vmlinux && i < frames->len; i++) {
        StackFrame *frame = &g_array_index(frames, StackFrame, i);
        /* The symbols of modules and BPF programs end with their owner in brackets. */
        if (!frame->symbol || strchr(frame->symbol, '['))
            continue;
        g_autofree char *address = g_strdup_printf(ADDR_FORMAT, frame->pc.value - offset - 1);
        g_strv_builder_add(command, address);
        g_ptr_array_add(asked, frame);
    }
    if (asked->len == 0)
        return g_steal_pointer(&lines);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_autofree char *output = tool_read((const char *const *)argv, error);
    if (!output)
        return NULL;
    read_places(output, asked, lines);
    return g_steal_pointer(&lines);
}
