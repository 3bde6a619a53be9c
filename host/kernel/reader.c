#include "host/kernel/reader.h"

#include <string.h>

void reader_clear(Reader *reader)
{
    g_clear_error(&reader->error);
}

gboolean reader_check(Reader *reader, GError **error)
{
    if (!reader->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&reader->error));
    return FALSE;
}

void reader_fail(Reader *reader, HostError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!reader->error)
        reader->error = g_error_new_valist(HOST_ERROR, code, format, arguments);
    va_end(arguments);
}

VirtAddr reader_symbol(Reader *reader, const char *name)
{
    VirtAddr addr = {0};
    if (!reader->error)
        symbols_lookup(reader->target->symbols, name, &addr, &reader->error);
    return addr;
}

gboolean reader_bytes(Reader *reader, VirtAddr addr, void *out, size_t size)
{
    if (!reader->error &&
        address_space_read(reader->target->space, addr, out, size, &reader->error))
        return TRUE;
    if (size)
        memset(out, 0, size);
    return FALSE;
}

const guint8 *reader_view(Reader *reader, VirtAddr addr, void *spare, size_t size)
{
    const guint8 *view =
        reader->error ? NULL : address_space_view(reader->target->space, addr, size);
    if (!view)
        reader_bytes(reader, addr, spare, size);
    return view ? view : spare;
}

guint32 reader_u32(Reader *reader, VirtAddr addr)
{
    guint32 value;
    reader_bytes(reader, addr, &value, sizeof(value));
    return value;
}

guint64 reader_u64(Reader *reader, VirtAddr addr)
{
    guint64 value;
    reader_bytes(reader, addr, &value, sizeof(value));
    return value;
}

guint64 reader_uint(Reader *reader, VirtAddr base, Field field)
{
    guint64 spare;
    if (field.size == 0)
        return 0;
    field.size = MIN(field.size, sizeof(spare));
    const guint8 *bytes = reader_view(reader, field_addr(base, field), &spare, field.size);
    field.offset = 0;
    return field_get(bytes, field);
}

gint64 reader_int(Reader *reader, VirtAddr base, Field field)
{
    guint bits = field.bit_size ? field.bit_size : MIN(field.size, sizeof(guint64)) * 8;
    guint64 sign = bits ? G_GUINT64_CONSTANT(1) << (bits - 1) : 0;
    return (gint64)((reader_uint(reader, base, field) ^ sign) - sign);
}

VirtAddr reader_pointer(Reader *reader, VirtAddr base, Field field)
{
    return virt(reader_uint(reader, base, field));
}

char *reader_string(Reader *reader, VirtAddr addr, size_t max)
{
    if (reader->error)
        return NULL;
    return address_space_read_string(reader->target->space, addr, max, &reader->error);
}

char *reader_chars(Reader *reader, VirtAddr base, Field field)
{
    return reader_string(reader, field_addr(base, field), field.size);
}

GArray *reader_list(Reader *reader, VirtAddr head, Field link, guint limit)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    /* A cycle comes back to a mark that is moved up at each power of two. */
    VirtAddr mark = head;
    /* The kernel's lists all keep the forward pointer first, so that they can be cast. */
    VirtAddr node = virt(reader_u64(reader, head));
    while (!reader->error && node.value != head.value) {
        if (node.value == mark.value || entries->len == limit) {
            reader_fail(reader, HOST_ERROR_CORRUPT, "the list at " ADDR_FORMAT " %s", head.value,
                        node.value == mark.value ? "has a cycle" : "is too long");
            break;
        }
        VirtAddr entry = field_container(node, link), next = virt(reader_u64(reader, node));
        if (!reader->error)
            g_array_append_val(entries, entry);
        if ((entries->len & (entries->len - 1)) == 0)
            mark = node;
        node = next;
    }
    return entries;
}
