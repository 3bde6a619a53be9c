#include "host/stacks/lines.h"

#include <linux/bpf.h>

#define LINES_MAX (1 << 20) /* a program has no more instructions */
#define TEXT_MAX 512

typedef struct {
    Field ksym, start, name, is_program;
    Field btf, records, addresses, count, strings, strings_size;
} LineLayout;

static const FieldSpec line_fields[] = {
    REQUIRED(LineLayout, ksym, "bpf_prog_aux", "ksym"),
    REQUIRED(LineLayout, start, "bpf_ksym", "start"),
    REQUIRED(LineLayout, name, "bpf_ksym", "name"),
    REQUIRED(LineLayout, is_program, "bpf_ksym", "prog"),
    REQUIRED(LineLayout, btf, "bpf_prog_aux", "btf"),
    REQUIRED(LineLayout, records, "bpf_prog_aux", "linfo"),
    REQUIRED(LineLayout, addresses, "bpf_prog_aux", "jited_linfo"),
    REQUIRED(LineLayout, count, "bpf_prog_aux", "nr_linfo"),
    REQUIRED(LineLayout, strings, "btf", "strings"),
    REQUIRED(LineLayout, strings_size, "btf", "hdr.str_len"),
};

void source_line_free(SourceLine *line)
{
    if (!line)
        return;
    g_free(line->function);
    g_free(line->file);
    g_free(line->text);
    g_free(line->near_file);
    g_free(line);
}

static char *read_btf_string(Reader *reader, const LineLayout *layout, VirtAddr btf, guint32 offset)
{
    if (offset >= reader_uint(reader, btf, layout->strings_size))
        reader_fail(reader, HOST_ERROR_CORRUPT, "a line's text lies outside its BTF");
    return reader_string(reader, virt_add(reader_pointer(reader, btf, layout->strings), offset),
                         TEXT_MAX);
}

/* The kernel calls it bpf_prog_TAG_NAME. */
static char *read_function(Reader *reader, const LineLayout *layout, VirtAddr ksym)
{
    g_autofree char *symbol = reader_chars(reader, ksym, layout->name);
    g_auto(GStrv) parts = g_strsplit(symbol ? symbol : "", "_", 4);
    return g_strdup(g_strv_length(parts) == 4 ? parts[3] : symbol);
}

SourceLine *source_line_read(Target *target, VirtAddr ksym, VirtAddr addr)
{
    LineLayout layout;
    g_auto(Reader) reader = {.target = target};
    if (!LAYOUT_RESOLVE(target->types, line_fields, &layout, NULL) ||
        !reader_uint(&reader, ksym, layout.is_program))
        return NULL;
    VirtAddr aux = field_container(ksym, layout.ksym);
    guint64 count = reader_uint(&reader, aux, layout.count);
    if (count == 0 || count > LINES_MAX)
        return NULL;
    g_autofree struct bpf_line_info *records = g_new(struct bpf_line_info, count);
    g_autofree guint64 *addresses = g_new(guint64, count);
    reader_bytes(&reader, reader_pointer(&reader, aux, layout.records), records,
                 count * sizeof *records);
    reader_bytes(&reader, reader_pointer(&reader, aux, layout.addresses), addresses,
                 count * sizeof *addresses);

    /* A program's functions share the tables, in which each has a run of rising addresses. */
    guint64 start = reader_uint(&reader, ksym, layout.start);
    const struct bpf_line_info *first = NULL, *found = NULL, *near = NULL;
    for (guint i = 0; i < count; i++) {
        if (addresses[i] < start || addresses[i] > addr.value)
            continue;
        found = &records[i];
        first = first ? first : found;
        if (found->file_name_off == first->file_name_off && BPF_LINE_INFO_LINE_NUM(found->line_col))
            near = found;
    }
    if (!found || !BPF_LINE_INFO_LINE_NUM(found->line_col))
        return NULL;

    VirtAddr btf = reader_pointer(&reader, aux, layout.btf);
    g_autoptr(SourceLine) line = g_new0(SourceLine, 1);
    line->function = read_function(&reader, &layout, ksym);
    line->file = read_btf_string(&reader, &layout, btf, found->file_name_off);
    line->number = BPF_LINE_INFO_LINE_NUM(found->line_col);
    line->text = read_btf_string(&reader, &layout, btf, found->line_off);
    if (near && near != found) {
        line->near_file = read_btf_string(&reader, &layout, btf, near->file_name_off);
        line->near_number = BPF_LINE_INFO_LINE_NUM(near->line_col);
    }
    if (reader.error)
        return NULL;
    g_strstrip(line->text);
    return g_steal_pointer(&line);
}

char *source_line_place(const SourceLine *line)
{
    g_autofree char *file = g_path_get_basename(line->file);
    if (!line->near_file)
        return g_strdup_printf("%s:%u", file, line->number);
    g_autofree char *near = g_path_get_basename(line->near_file);
    return g_strdup_printf("%s:%u (inlined near %s:%u)", file, line->number, near,
                           line->near_number);
}

char *source_line_describe(const SourceLine *line)
{
    g_autofree char *place = source_line_place(line);
    return g_strdup_printf("%s in %s%s%s", place, line->function, *line->text ? ": " : "",
                           line->text);
}
