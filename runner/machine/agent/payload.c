#include "runner/machine/agent/payload.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/files/file_list.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/agent/files/runtimes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Files stay mapped until their batch has gone. */
#define BATCH_ITEMS 1024
#define BATCH_BYTES (16 << 20)

#define FOLDER_MARK "cd "

struct Payload {
    Agent *agent;
    const Layout *layout;
    GuestInputs *inputs; /* or NULL */
    GHashTable *sent;    /* the version of each path in the guest */
};

Payload *payload_new(Agent *agent, const Layout *layout)
{
    Payload *payload = g_new(Payload, 1);
    *payload = (Payload){.agent = agent,
                         .layout = layout,
                         .sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return payload;
}

void payload_free(Payload *payload)
{
    if (payload)
        g_hash_table_unref(payload->sent);
    g_free(payload);
}

static void copy_entry(void *path, void *version, void *table)
{
    g_hash_table_insert(table, g_strdup(path), g_strdup(version));
}

GHashTable *payload_list_sent(const Payload *payload)
{
    GHashTable *sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_foreach(payload->sent, copy_entry, sent);
    return sent;
}

void payload_assume_sent(Payload *payload, GHashTable *sent)
{
    g_hash_table_foreach(sent, copy_entry, payload->sent);
}

static void note_sent(void *file, void *payload)
{
    const ListedFile *item = file;
    copy_entry(item->guest_path, item->version, ((Payload *)payload)->sent);
}

void payload_assume_listed(Payload *payload, const FileList *files)
{
    g_ptr_array_foreach(files->items, note_sent, payload);
}

/* Whether the host's own file is at that path in the guest, and is as it was when the guest first
 * could have cached it. */
static gboolean shows_the_same(const Layout *layout, const ListedFile *item)
{
    struct stat status;
    g_autofree char *target = S_ISLNK(item->mode) ? g_file_read_link(item->guest_path, NULL) : NULL;
    if (lstat(item->guest_path, &status) != 0 || strstr(item->guest_path, "/lib/modules/"))
        return FALSE;
    if (!S_ISREG(item->mode))
        return g_strcmp0(target, item->source) == 0;
    return g_str_equal(item->source, item->guest_path) &&
           status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 <
               layout->made_at_us;
}

/* @wanted is the guest's path of what was asked for by name, or NULL. Only that replaces a file of
 * another root file system, whose libraries belong together. */
static gboolean must_send(const Payload *payload, const ListedFile *item, const char *wanted)
{
    const Layout *layout = payload->layout;
    const Export *export = layout_export_at(layout, item->guest_path);
    const char *sent = g_hash_table_lookup(payload->sent, item->guest_path);
    if ((export && export->access != EXPORT_OVERLAID) || initramfs_is_module_tool(item->guest_path))
        return FALSE;
    if (sent)
        return !g_str_equal(sent, item->version);
    if (layout_is_foreign(layout) && (!export || export->parts))
        return (wanted && layout_path_below(item->guest_path, wanted)) ||
               !layout_root_has(layout, item->guest_path, FALSE);
    return !export || export->public_only || !shows_the_same(layout, item);
}

/* Sends items from *@next on, and moves it past them. */
static gboolean send_some(Payload *payload, const GPtrArray *items, const char *wanted, guint *next,
                          GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    guint first = *next;
    for (guint64 bytes = 0; *next < MIN(items->len, first + BATCH_ITEMS) && bytes < BATCH_BYTES;) {
        const ListedFile *item = items->pdata[(*next)++];
        if (!must_send(payload, item, wanted))
            continue;
        if (S_ISDIR(item->mode)) {
            agent_batch_mkdir(batch, item->guest_path);
        } else if (S_ISLNK(item->mode)) {
            agent_batch_symlink(batch, item->guest_path, item->source);
        } else {
            g_autoptr(GBytes) content = files_map(item->source, error);
            if (!content)
                return FALSE;
            agent_batch_put(batch, item->guest_path, item->mode & 0777, content);
        }
        bytes += item->size_bytes;
    }

    guint failed;
    if (!agent_batch_run(payload->agent, batch, &failed, error)) {
        if (failed != G_MAXUINT && agent_errno(payload->agent) == ENOSPC)
            g_prefix_error(error, "the files do not fit in the guest; give it more memory: ");
        return FALSE;
    }
    for (guint i = first; i < *next; i++)
        note_sent(items->pdata[i], payload);
    return TRUE;
}

static gboolean send_all(Payload *payload, const FileList *files, const char *wanted,
                         GError **error)
{
    for (guint next = 0; next < files->items->len;)
        if (!send_some(payload, files->items, wanted, &next, error))
            return FALSE;
    return TRUE;
}

gboolean payload_add_listed(Payload *payload, const FileList *files, GError **error)
{
    return send_all(payload, files, NULL, error);
}

/* ".." is kept, since what it means depends on the links before it. */
static char *make_absolute(const char *path, const char *base)
{
    g_autofree char *start = g_canonicalize_filename(base ? base : ".", NULL);
    if (!strstr(path, ".."))
        return g_canonicalize_filename(path, start);
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(start, path, NULL);
}

static char *find_applet(const char *name, GError **error)
{
    g_auto(GStrv) applets = initramfs_applets(error);
    if (!applets)
        return NULL;
    if (g_strv_contains((const char *const *)applets, name))
        return g_build_filename(AGENT_APPLETS, name, NULL);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "there is no program \"%s\" in PATH; install it, or give its path", name);
    return NULL;
}

/* Where another root file system runs @program with nothing of the host's; or NULL. */
static char *find_in_foreign_root(const Layout *layout, const char *program, const char *base)
{
    if (!strchr(program, '/'))
        return layout_find_in_root(layout, program);
    g_autofree char *path = make_absolute(program, base);
    const Export *export = layout_export_at(layout, path);
    g_autofree char *shared = export && !export->parts ? layout_host_path(layout, path) : NULL;
    return (shared ? g_file_test(shared, G_FILE_TEST_EXISTS) : layout_root_has(layout, path, TRUE))
               ? g_steal_pointer(&path)
               : NULL;
}

/* Returns the path to run. */
static char *list_program(FileList *files, const char *program, const char *base, GError **error)
{
    if (initramfs_is_module_tool(program))
        return g_strconcat(AGENT_APPLETS "/", basename(program), NULL);
    const Layout *layout = files->layout;
    char *foreign = layout_is_foreign(layout) ? find_in_foreign_root(layout, program, base) : NULL;
    if (foreign)
        return foreign;
    g_autofree char *found =
        strchr(program, '/') ? g_strdup(program) : layout_find_on_host(layout, program);
    if (!found)
        return find_applet(program, error);
    g_autofree char *path = make_absolute(found, base);
    /* One in a share that has another path on the host still needs its libraries. */
    const Export *export = layout_export_at(layout, path);
    g_autofree char *shared =
        export && export->access != EXPORT_OVERLAID ? layout_host_path(layout, path) : NULL;
    return file_list_add_program(files, shared ? shared : path, error) ? g_steal_pointer(&path)
                                                                       : NULL;
}

void payload_record_in(Payload *payload, GuestInputs *inputs)
{
    payload->inputs = inputs;
}

gboolean payload_note(Payload *payload, const char *name, GBytes *content, GError **error)
{
    if (!payload->inputs)
        return TRUE;
    g_autoptr(Digest) digest = digest_new();
    digest_add_bytes(digest, content);
    return inputs_add_value(payload->inputs, name, digest_text(digest).digits, error);
}

/* Takes @path, and returns where the guest has it. */
static char *deliver(Payload *payload, FileList *files, char *path, const char *wanted,
                     GError **error)
{
    g_autofree char *placed = path;
    return (!payload->inputs || inputs_add_files(payload->inputs, files, &placed, error)) &&
                   send_all(payload, files, wanted, error)
               ? g_steal_pointer(&placed)
               : NULL;
}

char *payload_place_folder(Payload *payload, const char *folder, GError **error)
{
    g_autoptr(FileList) none = file_list_new(payload->layout);
    /* The mark tells it from the same folder with its files. */
    g_autofree char *placed =
        deliver(payload, none, g_strconcat(FOLDER_MARK, folder, NULL), NULL, error);
    return placed ? g_strdup(placed +
                             (g_str_has_prefix(placed, FOLDER_MARK) ? strlen(FOLDER_MARK) : 0))
                  : NULL;
}

static char *add_path(Payload *payload, const char *absolute, const char *guest_path,
                      GError **error)
{
    g_autoptr(FileList) files = file_list_new(payload->layout);
    g_autofree char *real = realpath(absolute, NULL);
    gboolean moves = guest_path && !g_str_equal(guest_path, absolute);
    if (!file_list_add_path(files, absolute, moves ? guest_path : NULL, error))
        return NULL;
    return deliver(payload, files, g_strdup(moves ? guest_path : absolute),
                   moves ? guest_path : real, error);
}

gboolean payload_add_path_at(Payload *payload, const char *path, const char *guest_path,
                             GError **error)
{
    g_autofree char *absolute = make_absolute(path, NULL);
    g_autofree char *placed = add_path(payload, absolute, guest_path, error);
    return placed != NULL;
}

char *payload_add_path(Payload *payload, const char *path, const char *base, GError **error)
{
    g_autofree char *absolute = make_absolute(path, base);
    return add_path(payload, absolute, NULL, error);
}

char *payload_add_program(Payload *payload, const char *program, const char *base, GError **error)
{
    g_autoptr(FileList) files = file_list_new(payload->layout);
    char *path = list_program(files, program, base, error);
    return path ? deliver(payload, files, path, NULL, error) : NULL;
}

GStrvBuilder *loader_command(Payload *payload, const char *tool, GError **error)
{
    g_autofree char *path = resource_find("coldread-loader", "guest/loader/coldread-loader", error);
    g_autofree char *guest_path = path ? payload_add_program(payload, path, NULL, error) : NULL;
    if (!guest_path)
        return NULL;
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, guest_path, tool, NULL);
    return command;
}

gboolean payload_check_path(const char *path, const char *base, GError **error)
{
    g_autoptr(FileList) files = file_list_new(NULL);
    g_autofree char *absolute = make_absolute(path, base);
    return file_list_add_path(files, absolute, NULL, error);
}

gboolean payload_check_program(const Layout *layout, const char *program, const char *base,
                               GError **error)
{
    g_autoptr(FileList) files = file_list_new(layout);
    g_autofree char *path = list_program(files, program, base, error);
    return path != NULL;
}

gboolean payload_check_runtime(const Layout *layout, const char *program, const GArray *includes,
                               char *const *more_includes, GError **error)
{
    g_autoptr(GPtrArray) provided = g_ptr_array_new();
    for (guint i = 0; i < includes->len; i++)
        g_ptr_array_add(provided, (char *)g_array_index(includes, Include, i).host_path);
    for (; more_includes && *more_includes; more_includes++)
        g_ptr_array_add(provided, *more_includes);
    for (guint i = 0; layout && i < layout->exports->len; i++)
        g_ptr_array_add(provided, ((const Export *)layout->exports->pdata[i])->host_path);

    g_autoptr(FileList) files = file_list_new(layout);
    g_autofree char *path = list_program(files, program, NULL, error);
    return path && runtimes_check(files, path, provided, error);
}
