/* kernel/printk/printk_ringbuffer.c describes the two rings: one of descriptors, one of text. */
#include "host/kernel/log.h"

#define RING_BITS_MAX 30
#define RECORDS_MAX (1U << 20)

/* A descriptor's word holds its state above its id. */
#define STATE_SHIFT 62
#define ID_MASK ((G_GUINT64_CONSTANT(1) << STATE_SHIFT) - 1)
#define STATE_PENDING 0 /* being written, or the slot still holds another id */
#define STATE_COMMITTED 1
#define STATE_FINALIZED 2

/* An odd position stands for no block of text: there was no room, or the line is empty. */
#define POSITION_IS_NO_BLOCK 1
#define POSITION_OF_EMPTY_LINE 3

typedef struct {
    Field count_bits, descriptors, infos, head, tail, size_bits, data;
    Field descriptor, state, begin, next;
    Field info, sequence, time, length, level;
} LogLayout;

static const FieldSpec log_fields[] = {
    REQUIRED(LogLayout, count_bits, "printk_ringbuffer", "desc_ring.count_bits"),
    REQUIRED(LogLayout, descriptors, "printk_ringbuffer", "desc_ring.descs"),
    REQUIRED(LogLayout, infos, "printk_ringbuffer", "desc_ring.infos"),
    REQUIRED(LogLayout, head, "printk_ringbuffer", "desc_ring.head_id"),
    REQUIRED(LogLayout, tail, "printk_ringbuffer", "desc_ring.tail_id"),
    REQUIRED(LogLayout, size_bits, "printk_ringbuffer", "text_data_ring.size_bits"),
    REQUIRED(LogLayout, data, "printk_ringbuffer", "text_data_ring.data"),
    REQUIRED(LogLayout, descriptor, "prb_desc", ""),
    REQUIRED(LogLayout, state, "prb_desc", "state_var"),
    REQUIRED(LogLayout, begin, "prb_desc", "text_blk_lpos.begin"),
    REQUIRED(LogLayout, next, "prb_desc", "text_blk_lpos.next"),
    REQUIRED(LogLayout, info, "printk_info", ""),
    REQUIRED(LogLayout, sequence, "printk_info", "seq"),
    REQUIRED(LogLayout, time, "printk_info", "ts_nsec"),
    REQUIRED(LogLayout, length, "printk_info", "text_len"),
    REQUIRED(LogLayout, level, "printk_info", "level"),
};

typedef struct {
    LogLayout layout;
    VirtAddr descriptors, infos, data;
    guint64 count, size_bytes;
    guint64 head_id, tail_id;
    guint64 text_bytes; /* copied since the ring was last looked at */
} LogRing;

static void read_ring(Reader *reader, LogRing *ring)
{
    const LogLayout *layout = &ring->layout;
    VirtAddr addr = virt(reader_u64(reader, reader_symbol(reader, "prb")));
    guint64 count_bits = reader_uint(reader, addr, layout->count_bits);
    guint64 size_bits = reader_uint(reader, addr, layout->size_bits);
    if (count_bits > RING_BITS_MAX || size_bits > RING_BITS_MAX) {
        reader_fail(reader, HOST_ERROR_CORRUPT, "its ring buffer has an impossible size");
        return;
    }
    ring->text_bytes = 0;
    ring->count = G_GUINT64_CONSTANT(1) << count_bits;
    ring->size_bytes = G_GUINT64_CONSTANT(1) << size_bits;
    ring->descriptors = reader_pointer(reader, addr, layout->descriptors);
    ring->infos = reader_pointer(reader, addr, layout->infos);
    ring->data = reader_pointer(reader, addr, layout->data);
    ring->head_id = reader_u64(reader, field_addr(addr, layout->head));
    ring->tail_id = reader_u64(reader, field_addr(addr, layout->tail));
}

/* NULL if the record's text was lost. */
static char *read_text(Reader *reader, const LogRing *ring, VirtAddr descriptor, guint16 length)
{
    guint64 begin = reader_uint(reader, descriptor, ring->layout.begin);
    guint64 next = reader_uint(reader, descriptor, ring->layout.next);
    if (begin & POSITION_IS_NO_BLOCK)
        return begin == POSITION_OF_EMPTY_LINE ? g_strdup("") : NULL;
    /* A block that would cross the end of the ring lies at its start. It opens with its id. */
    guint64 offset = begin % ring->size_bytes;
    if (next - begin > ring->size_bytes - offset)
        offset = 0;
    offset += sizeof(guint64);
    if (offset + length > ring->size_bytes)
        return NULL;
    char *text = g_malloc0(length + 1);
    reader_bytes(reader, virt_add(ring->data, offset), text, length);
    return text;
}

static VirtAddr descriptor_of(const LogRing *ring, guint64 id)
{
    return virt_add(ring->descriptors, id % ring->count * ring->layout.descriptor.size);
}

static guint read_state(Reader *reader, const LogRing *ring, guint64 id)
{
    guint64 word = reader_u64(reader, field_addr(descriptor_of(ring, id), ring->layout.state));
    return (word & ID_MASK) == id ? word >> STATE_SHIFT : STATE_PENDING;
}

/* Adds the record unless it has no text. A running kernel marks a descriptor before it overwrites
 * the text, so a second look at the state tells whether the copy is whole. */
static void read_record(Reader *reader, LogRing *ring, guint64 id, GArray *records)
{
    const LogLayout *layout = &ring->layout;
    guint state = read_state(reader, ring, id);
    if (state != STATE_COMMITTED && state != STATE_FINALIZED)
        return;
    VirtAddr info = virt_add(ring->infos, id % ring->count * layout->info.size);
    LogRecord record = {
        .sequence = reader_uint(reader, info, layout->sequence),
        .time_ns = reader_uint(reader, info, layout->time),
        .level = reader_uint(reader, info, layout->level),
    };
    g_autofree char *text =
        read_text(reader, ring, descriptor_of(ring, id), reader_uint(reader, info, layout->length));
    guint later_state = read_state(reader, ring, id);
    if (!text || (later_state != state && later_state != STATE_FINALIZED))
        return;
    ring->text_bytes += strlen(text);
    record.text = g_steal_pointer(&text);
    g_array_append_val(records, record);
    if (ring->text_bytes > ring->size_bytes)
        reader_fail(reader, HOST_ERROR_CORRUPT, "its records hold more text than its ring");
}

static void log_record_clear(void *record)
{
    g_free(((LogRecord *)record)->text);
}

static GArray *records_new(void)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(LogRecord));
    g_array_set_clear_func(records, log_record_clear);
    return records;
}

/* How many ids there are from @id to the head, which may be none. */
static guint64 count_from(const LogRing *ring, guint64 id)
{
    return (ring->head_id + 1 - id) & ID_MASK;
}

static guint64 count_held(const LogRing *ring)
{
    return MIN(count_from(ring, ring->tail_id), MIN(ring->count, RECORDS_MAX));
}

static gboolean check_reads(Reader *reader, GError **error)
{
    g_prefix_error(&reader->error, "the kernel's log: ");
    return reader_check(reader, error);
}

GArray *kernel_log_read(Target *target, guint limit, GError **error)
{
    LogRing ring = {0};
    if (!LAYOUT_RESOLVE(target->types, log_fields, &ring.layout, error))
        return NULL;
    g_auto(Reader) reader = {.target = target};
    read_ring(&reader, &ring);
    g_autoptr(GArray) records = records_new();
    for (guint64 age = MIN(count_held(&ring), limit); age-- > 0 && !reader.error;)
        read_record(&reader, &ring, (ring.head_id - age) & ID_MASK, records);
    return check_reads(&reader, error) ? g_steal_pointer(&records) : NULL;
}

struct LogCursor {
    Target *target;
    LogRing ring;
    gboolean placed;
    guint64 next_id, next_sequence;
    guint64 lost;
};

LogCursor *log_cursor_new(Target *target, GError **error)
{
    g_autofree LogCursor *cursor = g_new0(LogCursor, 1);
    cursor->target = target;
    if (!LAYOUT_RESOLVE(target->types, log_fields, &cursor->ring.layout, error))
        return NULL;
    g_auto(Reader) reader = {.target = target};
    read_ring(&reader, &cursor->ring);
    return check_reads(&reader, error) ? g_steal_pointer(&cursor) : NULL;
}

GArray *log_cursor_advance(LogCursor *cursor, gboolean last, GError **error)
{
    LogRing *ring = &cursor->ring;
    g_auto(Reader) reader = {.target = cursor->target};
    read_ring(&reader, ring);
    guint64 left = count_held(ring);
    if (cursor->placed)
        left = MIN(left, count_from(ring, cursor->next_id));

    g_autoptr(GArray) records = records_new();
    guint64 id = (ring->head_id + 1 - left) & ID_MASK;
    for (; left > 0 && !reader.error; left--, id = (id + 1) & ID_MASK) {
        /* The kernel may yet add to a record that is only committed. */
        if (!last && read_state(&reader, ring, id) < STATE_FINALIZED)
            break;
        read_record(&reader, ring, id, records);
    }
    if (!check_reads(&reader, error))
        return NULL;

    cursor->placed = TRUE;
    cursor->next_id = id;
    for (guint i = 0; i < records->len; i++) {
        guint64 sequence = g_array_index(records, LogRecord, i).sequence;
        cursor->lost += sequence - MIN(sequence, cursor->next_sequence);
        cursor->next_sequence = sequence + 1;
    }
    return g_steal_pointer(&records);
}

gboolean log_cursor_is_at_end(const LogCursor *cursor)
{
    return cursor->placed && count_from(&cursor->ring, cursor->next_id) == 0;
}

guint64 log_cursor_lost(const LogCursor *cursor)
{
    return cursor->lost;
}
