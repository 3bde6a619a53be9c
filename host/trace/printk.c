#include "host/trace/printk.h"

#define PAGES_MAX 4096      /* of a CPU, in one read */
#define COMMIT_MASK 0xfffff /* the bits above are flags */
#define LINK_FLAGS 3
#define WORD 4 /* events are measured in these */

typedef struct {
    Field buffer, cpu_buffers, clock;
    Field entries, committing, commit_page, reader_page;
    Field previous, link, data_page, stamp, commit, data;
    Field type_length, delta, array;
    Field event_type, record, type, pid, text;
    Constant padding, extend, absolute;
} PrintkLayout;

static const FieldSpec printk_fields[] = {
    REQUIRED(PrintkLayout, buffer, "trace_array", "array_buffer.buffer"),
    REQUIRED(PrintkLayout, cpu_buffers, "trace_buffer", "buffers"),
    REQUIRED(PrintkLayout, clock, "trace_buffer", "clock"),
    REQUIRED(PrintkLayout, entries, "ring_buffer_per_cpu", "entries"),
    REQUIRED(PrintkLayout, committing, "ring_buffer_per_cpu", "committing"),
    REQUIRED(PrintkLayout, commit_page, "ring_buffer_per_cpu", "commit_page"),
    REQUIRED(PrintkLayout, reader_page, "ring_buffer_per_cpu", "reader_page"),
    REQUIRED(PrintkLayout, previous, "buffer_page", "list.prev"),
    REQUIRED(PrintkLayout, link, "buffer_page", "list"),
    REQUIRED(PrintkLayout, data_page, "buffer_page", "page"),
    REQUIRED(PrintkLayout, stamp, "buffer_data_page", "time_stamp"),
    REQUIRED(PrintkLayout, commit, "buffer_data_page", "commit"),
    REQUIRED(PrintkLayout, data, "buffer_data_page", "data"),
    REQUIRED(PrintkLayout, type_length, "ring_buffer_event", "type_len"),
    REQUIRED(PrintkLayout, delta, "ring_buffer_event", "time_delta"),
    REQUIRED(PrintkLayout, array, "ring_buffer_event", "array"),
    REQUIRED(PrintkLayout, event_type, "trace_event_call", "event.type"),
    REQUIRED(PrintkLayout, record, "trace_event_raw_bpf_trace_printk", ""),
    REQUIRED(PrintkLayout, type, "trace_event_raw_bpf_trace_printk", "ent.type"),
    REQUIRED(PrintkLayout, pid, "trace_event_raw_bpf_trace_printk", "ent.pid"),
    REQUIRED(PrintkLayout, text, "trace_event_raw_bpf_trace_printk", "__data_loc_bpf_string"),
    REQUIRED_CONSTANT(PrintkLayout, padding, "RINGBUF_TYPE_PADDING"),
    REQUIRED_CONSTANT(PrintkLayout, extend, "RINGBUF_TYPE_TIME_EXTEND"),
    REQUIRED_CONSTANT(PrintkLayout, absolute, "RINGBUF_TYPE_TIME_STAMP"),
};

typedef struct {
    VirtAddr addr; /* of its struct buffer_data_page */
    guint64 stamp; /* the time of its first event */
    guint64 bytes;
} Page;

typedef struct {
    Page page;             /* the newest that has been read, as it was then */
    guint64 entries, seen; /* the kernel's count of records, and ours, since it last cleared them */
    guint64 lost, lost_earlier;
} Cursor;

struct PrintkReader {
    Target *target;
    VirtAddr probes; /* the tracepoint's pointer to its users */
    gboolean is_on;  /* the rest is looked up once it is */
    PrintkLayout layout;
    VirtAddr trace_array;
    guint64 event_type;
    Cursor *cursors;
};

PrintkReader *printk_reader_new(Target *target, GError **error)
{
    VirtAddr tracepoint;
    Field users = types_field(target->types, "tracepoint", "funcs");
    if (!users.present ||
        !symbols_lookup(target->symbols, "__tracepoint_bpf_trace_printk", &tracepoint, NULL))
        return host_fail_null(error, HOST_ERROR_MISSING, "the kernel has no bpf_printk()");
    PrintkReader *printk = g_new(PrintkReader, 1);
    *printk = (PrintkReader){.target = target,
                             .probes = field_addr(tracepoint, users),
                             .cursors = g_new0(Cursor, target->cpu_count)};
    return printk;
}

void printk_reader_free(PrintkReader *printk)
{
    g_free(printk->cursors);
    g_free(printk);
}

gboolean printk_reader_is_on(const PrintkReader *printk)
{
    return printk->is_on;
}

guint64 printk_reader_lost(const PrintkReader *printk)
{
    guint64 lost = 0;
    for (guint cpu = 0; cpu < printk->target->cpu_count; cpu++)
        lost += printk->cursors[cpu].lost + printk->cursors[cpu].lost_earlier;
    return lost;
}

static void take_record(const PrintkReader *printk, const guint8 *record, guint64 size,
                        PrintkLine line, GArray *lines)
{
    const PrintkLayout *layout = &printk->layout;
    if (size < layout->record.size || field_get(record, layout->type) != printk->event_type)
        return;
    guint64 start = MIN(field_get(record, layout->text) & G_MAXUINT16, size);
    line.pid = (gint32)field_get(record, layout->pid);
    line.text = g_strndup((const char *)record + start, size - start);
    g_array_append_val(lines, line);
}

/* Adds the lines of @page from the offset @from on. Returns how many records there were. */
static guint64 decode_page(const PrintkReader *printk, Reader *reader, const Page *page,
                           guint64 from, guint cpu, GArray *lines)
{
    const PrintkLayout *layout = &printk->layout;
    guint head = layout->array.offset;
    g_autofree guint8 *bytes = g_malloc0(page->bytes + head + sizeof(guint64));
    reader_bytes(reader, field_addr(page->addr, layout->data), bytes, page->bytes);
    guint64 time_ns = page->stamp, count = 0;
    for (guint64 at = 0, size; at < page->bytes && !reader->error; at += head + size) {
        gint64 kind = (gint64)field_get(bytes + at, layout->type_length);
        guint64 delta = field_get(bytes + at, layout->delta);
        guint64 word = field_get(bytes + at + head, (Field){.size = WORD, .present = TRUE});
        if (kind == layout->extend.value || kind == layout->absolute.value) {
            time_ns = (kind == layout->extend.value ? time_ns : 0) +
                      (word << layout->delta.bit_size) + delta;
            size = WORD;
            continue;
        }
        /* A short record has its length in its header, and any other in its first word. */
        gboolean is_padding = kind == layout->padding.value, is_long = is_padding || kind == 0;
        size = is_long ? word : (guint64)kind * WORD;
        if ((is_padding && !delta) || size < WORD || at + head + size > page->bytes)
            break;
        time_ns += delta;
        if (is_padding || at < from)
            continue;
        guint skip = is_long ? WORD : 0;
        take_record(printk, bytes + at + head + skip, size - skip,
                    (PrintkLine){.time_ns = time_ns, .cpu = cpu}, lines);
        count++;
    }
    return count;
}

static Page read_page(Reader *reader, const PrintkLayout *layout, VirtAddr buffer_page)
{
    VirtAddr addr = reader_pointer(reader, buffer_page, layout->data_page);
    return (Page){.addr = addr,
                  .stamp = reader_uint(reader, addr, layout->stamp),
                  .bytes = reader_uint(reader, addr, layout->commit) & COMMIT_MASK};
}

static int compare_pages(const void *a, const void *b)
{
    guint64 first = ((const Page *)a)->stamp, second = ((const Page *)b)->stamp;
    return (first > second) - (first < second);
}

/* The pages in use that are no older than @since, oldest first. One page is kept out of the ring
 * for the guest's readers, and the writer may be on that one. */
static GArray *find_pages(Reader *reader, const PrintkLayout *layout, VirtAddr ring, guint64 since)
{
    GArray *pages = g_array_new(FALSE, FALSE, sizeof(Page));
    VirtAddr spare = reader_pointer(reader, ring, layout->reader_page);
    VirtAddr newest = reader_pointer(reader, ring, layout->commit_page), at = newest;
    for (guint64 before = G_MAXUINT64; pages->len < PAGES_MAX && !reader->error;) {
        Page page = read_page(reader, layout, at);
        if (!page.bytes || page.stamp < since || page.stamp >= before)
            break;
        g_array_append_val(pages, page);
        before = page.stamp;
        at = field_container(virt(reader_uint(reader, at, layout->previous) & ~(guint64)LINK_FLAGS),
                             layout->link);
    }
    Page page = read_page(reader, layout, spare);
    if (spare.value != newest.value && page.bytes && page.stamp >= since)
        g_array_append_val(pages, page);
    g_array_sort(pages, compare_pages);
    return pages;
}

static void read_cpu(PrintkReader *printk, Reader *reader, VirtAddr ring, guint cpu, GArray *lines)
{
    const PrintkLayout *layout = &printk->layout;
    Cursor *cursor = &printk->cursors[cpu];
    guint64 entries = reader_uint(reader, ring, layout->entries);
    if (reader->error || (entries == cursor->entries && entries == cursor->seen + cursor->lost))
        return;
    if (entries < cursor->entries)
        *cursor = (Cursor){.lost_earlier = cursor->lost_earlier + cursor->lost};
    g_autoptr(GArray) pages = find_pages(reader, layout, ring, cursor->page.stamp);
    for (guint i = 0; i < pages->len; i++) {
        const Page *page = &g_array_index(pages, Page, i);
        guint64 from = page->stamp == cursor->page.stamp ? cursor->page.bytes : 0;
        cursor->seen += decode_page(printk, reader, page, from, cpu, lines);
        cursor->page = *page;
    }
    /* A record is counted a moment before it can be read. */
    guint64 readable = entries - MIN(entries, reader_uint(reader, ring, layout->committing));
    cursor->lost = MAX(cursor->lost, readable - MIN(readable, cursor->seen));
    cursor->entries = entries;
}

static int compare_lines(const void *a, const void *b)
{
    guint64 first = ((const PrintkLine *)a)->time_ns, second = ((const PrintkLine *)b)->time_ns;
    return (first > second) - (first < second);
}

/* ftrace's "global" clock is the scheduler's. Its "local" one lacks an offset that some
 * architectures add. */
static void convert_times(Reader *reader, VirtAddr clock, GArray *lines)
{
    const Symbols *symbols = reader->target->symbols;
    Symbol function = {.name = ""};
    VirtAddr offset;
    symbols_at(symbols, clock, &function);
    gboolean is_local = g_str_equal(function.name, "trace_clock_local");
    gboolean is_known = is_local || g_str_equal(function.name, "trace_clock_global");
    guint64 offset_ns = is_local && symbols_lookup(symbols, "__sched_clock_offset", &offset, NULL)
                            ? reader_u64(reader, offset)
                            : 0;
    for (guint i = 0; i < lines->len; i++) {
        PrintkLine *line = &g_array_index(lines, PrintkLine, i);
        line->time_ns = is_known ? line->time_ns + offset_ns : 0;
    }
}

static void line_clear(void *line)
{
    g_free(((PrintkLine *)line)->text);
}

GArray *printk_reader_read(PrintkReader *printk, GError **error)
{
    const PrintkLayout *layout = &printk->layout;
    g_auto(Reader) reader = {.target = printk->target};
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(PrintkLine));
    g_array_set_clear_func(lines, line_clear);
    /* The kernel turns the event on when it verifies a program that prints. */
    if (!printk->is_on && reader_u64(&reader, printk->probes)) {
        if (!LAYOUT_RESOLVE(printk->target->types, printk_fields, &printk->layout, error))
            return NULL;
        printk->trace_array = reader_symbol(&reader, "global_trace");
        printk->event_type = reader_uint(&reader, reader_symbol(&reader, "event_bpf_trace_printk"),
                                         layout->event_type);
        printk->is_on = !reader.error;
    }
    if (printk->is_on) {
        VirtAddr buffer = reader_pointer(&reader, printk->trace_array, layout->buffer);
        g_autofree guint64 *rings = g_new(guint64, printk->target->cpu_count);
        reader_bytes(&reader, reader_pointer(&reader, buffer, layout->cpu_buffers), rings,
                     printk->target->cpu_count * sizeof *rings);
        for (guint cpu = 0; cpu < printk->target->cpu_count; cpu++)
            if (rings[cpu])
                read_cpu(printk, &reader, virt(rings[cpu]), cpu, lines);
        g_array_sort(lines, compare_lines);
        if (lines->len)
            convert_times(&reader, reader_pointer(&reader, buffer, layout->clock), lines);
    }
    return reader_check(&reader, error) ? g_steal_pointer(&lines) : NULL;
}
