#include "runner/machine/agent/payload.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/files/file_list.h"
#include "runner/machine/agent/files/initramfs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* Files stay mapped until their batch has gone. */
#define BATCH_ITEMS 1024
#define BATCH_BYTES (16 << 20)

struct Payload {
    Agent *agent;
    GHashTable *sent; /* the version of each path in the guest */
};

Payload *payload_new(Agent *agent)
{
    Payload *payload = g_new(Payload, 1);
    *payload = (Payload){.agent = agent,
                         .sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return payload;
}

void payload_free(Payload *payload)
{
    if (payload)
        g_hash_table_unref(payload->sent);
    g_free(payload);
}

/* Sends items from *@next on, and moves it past them. */
static gboolean send_some(Payload *payload, const GPtrArray *items, guint *next, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    guint first = *next;
    for (guint64 bytes = 0; *next < MIN(items->len, first + BATCH_ITEMS) && bytes < BATCH_BYTES;) {
        const ListedFile *item = items->pdata[(*next)++];
        if (g_strcmp0(g_hash_table_lookup(payload->sent, item->guest_path), item->version) == 0)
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
    for (guint i = first; i < *next; i++) {
        const ListedFile *item = items->pdata[i];
        g_hash_table_insert(payload->sent, g_strdup(item->guest_path), g_strdup(item->version));
    }
    return TRUE;
}

static gboolean send_all(Payload *payload, const FileList *files, GError **error)
{
    for (guint next = 0; next < files->items->len;)
        if (!send_some(payload, files->items, &next, error))
            return FALSE;
    return TRUE;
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
        return g_build_filename("/bin", name, NULL);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "there is no program \"%s\" in PATH; install it, or give its path", name);
    return NULL;
}

/* Returns the path to run. */
static char *list_program(FileList *files, const char *program, const char *base, GError **error)
{
    g_autofree char *found =
        strchr(program, '/') ? g_strdup(program) : g_find_program_in_path(program);
    if (!found)
        return find_applet(program, error);
    g_autofree char *path = make_absolute(found, base);
    return file_list_add_program(files, path, error) ? g_steal_pointer(&path) : NULL;
}

gboolean payload_add_path_at(Payload *payload, const char *path, const char *guest_path,
                             GError **error)
{
    g_autoptr(FileList) files = file_list_new();
    g_autofree char *absolute = make_absolute(path, NULL);
    return file_list_add_path(files, absolute,
                              g_strcmp0(guest_path, absolute) == 0 ? NULL : guest_path, error) &&
           send_all(payload, files, error);
}

char *payload_add_path(Payload *payload, const char *path, const char *base, GError **error)
{
    g_autofree char *absolute = make_absolute(path, base);
    return payload_add_path_at(payload, absolute, NULL, error) ? g_steal_pointer(&absolute) : NULL;
}

char *payload_add_program(Payload *payload, const char *program, const char *base, GError **error)
{
    g_autoptr(FileList) files = file_list_new();
    g_autofree char *path = list_program(files, program, base, error);
    return path && send_all(payload, files, error) ? g_steal_pointer(&path) : NULL;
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
    g_autoptr(FileList) files = file_list_new();
    g_autofree char *absolute = make_absolute(path, base);
    return file_list_add_path(files, absolute, NULL, error);
}

gboolean payload_check_program(const char *program, const char *base, GError **error)
{
    g_autoptr(FileList) files = file_list_new();
    g_autofree char *path = list_program(files, program, base, error);
    return path != NULL;
}
