/* Typed reads that remember their first failure, so that a walker checks once after a run of
 * them. After a failure every read gives zero, NULL or an empty list.
 *
 *     g_auto(Reader) reader = {.target = target};
 *     VirtAddr task = reader_pointer(&reader, rq, layout.curr);
 *     gint64 pid = reader_int(&reader, task, layout.pid);
 *     return reader_check(&reader, error);
 */
#pragma once

#include "host/kernel/target.h"

typedef struct {
    Target *target;
    GError *error;
} Reader;

/* Forgets a failure, so that reading can go on. */
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* TRUE if every read so far worked. Otherwise moves the failure to @error. */
G_GNUC_WARN_UNUSED_RESULT
gboolean reader_check(Reader *reader, GError **error);

/* Records a failure of the walker's own, unless there is one already. */
void reader_fail(Reader *reader, HostError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

VirtAddr reader_symbol(Reader *reader, const char *name);

/* Fills @out with zeros on failure. */
gboolean reader_bytes(Reader *reader, VirtAddr addr, void *out, size_t size);
/* The bytes in place where that is possible, and otherwise a copy in @spare. For a frozen guest. */
const guint8 *reader_view(Reader *reader, VirtAddr addr, void *spare, size_t size);

guint32 reader_u32(Reader *reader, VirtAddr addr);
guint64 reader_u64(Reader *reader, VirtAddr addr);

/* A member of the struct at @base. An absent field reads as 0, and is no failure. */
guint64 reader_uint(Reader *reader, VirtAddr base, Field field);
gint64 reader_int(Reader *reader, VirtAddr base, Field field);
VirtAddr reader_pointer(Reader *reader, VirtAddr base, Field field);

/* The string at @addr, and the one in a char array member. Free with g_free(). */
char *reader_string(Reader *reader, VirtAddr addr, size_t max);
char *reader_chars(Reader *reader, VirtAddr base, Field field);

/* The structs (as VirtAddr) on the list_head at @head, linked through their member @link. A
 * cycle that misses the head, or more than @limit entries, is a failure; the entries before it
 * are still returned. Never NULL. */
GArray *reader_list(Reader *reader, VirtAddr head, Field link, guint limit);

/* The address of a member, and of the struct that holds a member. */
static inline VirtAddr field_addr(VirtAddr base, Field field)
{
    return virt_add(base, field.offset);
}

static inline VirtAddr field_container(VirtAddr member, Field field)
{
    return virt_sub(member, field.offset);
}
