/* After its heading, a record has lines of these kinds, of which the last about a name counts:
 *
 *     file SIZE PENDING DIGEST NAME
 *     folder NAME
 *     note KEY=VALUE
 *     drafts NAME
 *
 * A record may have come from anywhere, such as a CI artifact or a guest with a writable share. */
#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/inventory/private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "coldread inventory 1\n"

/* Wide enough for any size, so that a line can be changed in place. */
#define NUMBER "%020" G_GUINT64_FORMAT

/* A process that has been killed keeps its locks until the kernel has freed its memory. */
#define DYING_US (3 * G_USEC_PER_SEC)
#define RETRY_US 20000

void record_entry_free(InventoryEntry *entry)
{
    g_free(entry->name);
    XXH3_freeState(entry->running);
    g_free(entry);
}

InventoryEntry *record_set(Inventory *inventory, const char *name, gboolean is_folder,
                           Contents contents)
{
    const InventoryEntry *earlier = g_hash_table_lookup(inventory->entries, name);
    InventoryEntry *entry = g_new(InventoryEntry, 1);
    *entry = (InventoryEntry){.name = g_strdup(name),
                              .is_folder = is_folder,
                              .contents = contents,
                              .replaced = earlier ? earlier->contents : (Contents){0},
                              .serial = inventory->serial++};
    g_hash_table_replace(inventory->entries, entry->name, entry);
    inventory->changed = TRUE;
    return entry;
}

static int by_serial(const void *a, const void *b)
{
    return ((const InventoryEntry *)a)->serial < ((const InventoryEntry *)b)->serial ? -1 : 1;
}

GList *record_entries(const Inventory *inventory)
{
    return g_list_sort(g_hash_table_get_values(inventory->entries), by_serial);
}

static char *line_of(const char *start, const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return g_strconcat(start, " ", escaped, "\n", NULL);
}

static char *entry_line(const InventoryEntry *entry)
{
    const Contents *contents = &entry->contents;
    g_autofree char *start = g_strdup_printf("file " NUMBER " " NUMBER " %s", contents->size_bytes,
                                             contents->pending_bytes, contents->digest.digits);
    return line_of(entry->is_folder ? "folder" : start, entry->name);
}

static gboolean put(int fd, const char *text, off_t offset)
{
    for (ssize_t done; *text; text += done, offset += done)
        if ((done = pwrite(fd, text, strlen(text), offset)) < 0)
            return FALSE;
    return TRUE;
}

static gboolean add_line(Inventory *inventory, const char *line)
{
    if (!put(inventory->fd, line, inventory->length))
        return FALSE;
    inventory->length += (off_t)strlen(line);
    return TRUE;
}

gboolean record_add(Inventory *inventory, InventoryEntry *entry)
{
    g_autofree char *line = entry_line(entry);
    entry->offset = inventory->length;
    return add_line(inventory, line);
}

gboolean record_update(const Inventory *inventory, const InventoryEntry *entry)
{
    g_autofree char *line = entry_line(entry);
    return put(inventory->fd, line, entry->offset);
}

gboolean record_add_drafts(Inventory *inventory)
{
    g_autofree char *line = line_of("drafts", inventory->drafts);
    if (inventory->length == 0 && !add_line(inventory, HEADING))
        return FALSE;
    inventory->drafts_offset = inventory->length;
    return add_line(inventory, line);
}

gboolean record_add_note(Inventory *inventory, const char *key, const char *value)
{
    g_autofree char *pair = g_strconcat(key, "=", value, NULL);
    g_autofree char *line = line_of("note", pair);
    return add_line(inventory, line);
}

/* Not flock(), whose lock the VM's janitor would inherit. A file system without locks is let be. */
static gboolean try_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

gboolean record_rewrite(Inventory *inventory)
{
    g_autofree char *path = g_build_filename(inventory->folder, inventory->drafts, ".record", NULL);
    Inventory fresh = {.fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    g_autoptr(GList) entries = record_entries(inventory);
    gboolean written = fresh.fd >= 0 && try_lock(fresh.fd) && add_line(&fresh, HEADING);
    for (GList *entry = entries; written && entry; entry = entry->next)
        written = record_add(&fresh, entry->data);
    g_autoptr(GList) keys = g_hash_table_get_keys(inventory->notes);
    for (GList *key = keys; written && key; key = key->next)
        written =
            record_add_note(&fresh, key->data, g_hash_table_lookup(inventory->notes, key->data));
    fresh.drafts = inventory->drafts;
    if (!written || !record_add_drafts(&fresh) || fdatasync(fresh.fd) != 0 ||
        rename(path, inventory->path) != 0) {
        int cause = errno;
        if (fresh.fd >= 0)
            close(fresh.fd);
        errno = cause;
        return FALSE;
    }
    close(inventory->fd);
    inventory->fd = fresh.fd;
    inventory->length = fresh.length;
    inventory->drafts_offset = fresh.drafts_offset;
    inventory->changed = FALSE;
    return TRUE;
}

static gboolean stays_inside(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    return *name && !g_strv_contains((const char *const *)parts, "..") &&
           !g_strv_contains((const char *const *)parts, "");
}

static void parse_file(Inventory *inventory, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, " ", 4);
    if (g_strv_length(fields) < 4 || strlen(fields[2]) != DIGEST_DIGITS || !stays_inside(fields[3]))
        return;
    Contents contents = {.size_bytes = g_ascii_strtoull(fields[0], NULL, 10),
                         .pending_bytes = g_ascii_strtoull(fields[1], NULL, 10)};
    g_strlcpy(contents.digest.digits, fields[2], sizeof contents.digest.digits);
    record_set(inventory, fields[3], FALSE, contents);
}

/* A line that makes no sense lists nothing, and so lets nothing be removed. */
static void parse_line(Inventory *inventory, const char *line, GPtrArray *abandoned)
{
    if (!strchr(line, ' ') || g_str_has_suffix(line, "\\"))
        return;
    g_autofree char *text = g_strcompress(strchr(line, ' ') + 1);
    const char *equals = strchr(text, '=');
    if (g_str_has_prefix(line, "file "))
        parse_file(inventory, text);
    else if (g_str_has_prefix(line, "folder ") && stays_inside(text))
        record_set(inventory, text, TRUE, (Contents){0});
    else if (g_str_has_prefix(line, "note ") && equals)
        g_hash_table_replace(inventory->notes, g_strndup(text, equals - text),
                             g_strdup(equals + 1));
    else if (g_str_has_prefix(line, "drafts " DRAFTS_PREFIX) && !strchr(text, '/'))
        g_ptr_array_add(abandoned, g_steal_pointer(&text));
}

static gboolean fail_foreign(const Inventory *inventory, GError **error)
{
    return runner_fail(error, RUNNER_ERROR_USAGE,
                       "%s is not a record that this coldread can read; move it away, or choose "
                       "another folder for the results",
                       inventory->path);
}

static gboolean read_lines(Inventory *inventory, GPtrArray *abandoned, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(inventory->fd, FALSE, error);
    if (!file)
        return FALSE;
    const char *text = g_mapped_file_get_contents(file);
    gsize size = g_mapped_file_get_length(file);
    if (size > 0 && memcmp(text, HEADING, MIN(size, strlen(HEADING))) != 0)
        return fail_foreign(inventory, error);
    gsize at = 0;
    for (const char *end; at < size && (end = memchr(text + at, '\n', size - at));) {
        g_autofree char *line = g_strndup(text + at, end - (text + at));
        parse_line(inventory, line, abandoned);
        at = end + 1 - text;
    }
    inventory->length = (off_t)at;
    inventory->changed = abandoned->len > 0;
    return TRUE;
}

gboolean record_open(Inventory *inventory, gboolean wait, GPtrArray *abandoned, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + DYING_US;
    for (;; g_usleep(RETRY_US)) {
        struct stat named, opened;
        if (lstat(inventory->path, &named) == 0 && !S_ISREG(named.st_mode))
            return fail_foreign(inventory, error);
        inventory->fd = open(inventory->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (inventory->fd < 0)
            return files_fail(error, "write in", inventory->folder);
        /* The process that had the lock may have replaced or removed the file. */
        if (try_lock(inventory->fd) && fstat(inventory->fd, &opened) == 0 &&
            lstat(inventory->path, &named) == 0 && named.st_ino == opened.st_ino)
            return read_lines(inventory, abandoned, error);
        close(inventory->fd);
        inventory->fd = -1;
        if (!wait && g_get_monotonic_time() > deadline_us)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "another coldread is running in %s; wait for it, or choose another "
                               "folder for the results",
                               inventory->folder);
    }
}
