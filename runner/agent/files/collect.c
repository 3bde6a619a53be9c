/* Brings files out of the guest. Only plain files and folders are ever made, from names that
 * agent_list() has vetted, so nothing that the guest says can lead outside the host's folder. */
#include "runner/agent/payload.h"

#include "runner/agent/link.h"
#include "runner/util/error.h"
#include "runner/util/files.h"
#include "runner/util/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_DEPTH 32

typedef struct {
    Agent *agent;
    const char *folder;
    CollectBudget *budget;
    guint matches;
} Collector;

typedef struct {
    AtomicFile *file;
    CollectBudget *budget;
} Download;

static gboolean write_piece(const void *bytes, size_t size, void *data, GError **error)
{
    Download *download = data;
    download->budget->bytes -= size;
    return fwrite(bytes, 1, size, download->file->stream) == size ||
           files_fail(error, "write", download->file->path);
}

static gboolean was_refused(const Collector *collector, const GError *error, int guest_errno)
{
    return g_error_matches(error, AGENT_ERROR, AGENT_ERROR_REFUSED) &&
           agent_errno(collector->agent) == guest_errno;
}

static gboolean take_file(Collector *collector, const char *path, const char *host_path,
                          GError **error)
{
    g_autofree char *parent = g_path_get_dirname(host_path);
    g_autoptr(AtomicFile) file =
        files_make_folder(parent, error) ? atomic_file_new(host_path, error) : NULL;
    if (!file)
        return FALSE;

    g_autofree char *room = text_size(collector->budget->bytes);
    g_autoptr(GError) failure = NULL;
    Download download = {file, collector->budget};
    if (agent_read_into(collector->agent, path, collector->budget->bytes, write_piece, &download,
                        &failure))
        return atomic_file_commit(file, error);
    if (was_refused(collector, failure, EFBIG))
        return agent_fail(error, AGENT_ERROR_REFUSED,
                          "cannot collect %s: it is larger than the %s that may still be collected",
                          path, room);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean spend_file(Collector *collector, const char *path, GError **error)
{
    if (collector->budget->files == 0)
        return agent_fail(error, AGENT_ERROR_REFUSED, "cannot collect %s: too many files", path);
    collector->budget->files--;
    return TRUE;
}

static gboolean take(Collector *collector, const char *path, gboolean is_folder, guint depth,
                     GError **error)
{
    if (depth > MAX_DEPTH)
        return agent_fail(error, AGENT_ERROR_REFUSED,
                          "cannot collect %s: it is more than %d folders deep", path, MAX_DEPTH);
    if (!spend_file(collector, path, error))
        return FALSE;
    g_autofree char *host_path = g_build_filename(collector->folder, path, NULL);
    if (!is_folder)
        return take_file(collector, path, host_path, error);

    g_autoptr(GPtrArray) entries = agent_list(collector->agent, path, error);
    if (!entries || !files_make_folder(host_path, error))
        return FALSE;
    for (guint i = 0; i < entries->len; i++) {
        const AgentEntry *entry = entries->pdata[i];
        g_autofree char *child = g_build_filename(path, entry->name, NULL);
        /* A cgroup's folder has files that can only be written. */
        gboolean wanted = S_ISDIR(entry->mode) || (S_ISREG(entry->mode) && entry->mode & S_IRUSR);
        if (wanted && !take(collector, child, S_ISDIR(entry->mode), depth + 1, error))
            return FALSE;
    }
    return TRUE;
}

/* Collects what the components @names match below @path. Links are followed, in the guest. */
static gboolean match(Collector *collector, const char *path, char **names, GError **error)
{
    if (*names && !strpbrk(*names, "*?")) {
        g_autofree char *child = g_build_filename(path, *names, NULL);
        return match(collector, child, names + 1, error);
    }

    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) entries = agent_list(collector->agent, path, &failure);
    gboolean is_file = was_refused(collector, failure, ENOTDIR);
    if (was_refused(collector, failure, ENOENT) || (is_file && *names))
        return TRUE;
    if (!entries && !is_file) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (!*names) {
        collector->matches++;
        return take(collector, path, !is_file, 0, error);
    }

    for (guint i = 0; entries && i < entries->len; i++) {
        const AgentEntry *entry = entries->pdata[i];
        g_autofree char *child = g_build_filename(path, entry->name, NULL);
        g_autofree char *name = g_utf8_make_valid(entry->name, -1);
        gboolean usable = S_ISDIR(entry->mode) || (S_ISREG(entry->mode) && !names[1]);
        if (usable && g_pattern_match_simple(*names, name) &&
            !(spend_file(collector, child, error) && match(collector, child, names + 1, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean payload_collect(Agent *agent, const char *pattern, const char *folder,
                         CollectBudget *budget, GError **error)
{
    g_autofree char *canonical = g_canonicalize_filename(pattern, "/");
    g_auto(GStrv) names = g_strsplit(canonical + strspn(canonical, "/"), "/", -1);
    Collector collector = {agent, folder, budget};
    if (!match(&collector, "/", names, error))
        return FALSE;
    return collector.matches > 0 ||
           agent_fail(error, AGENT_ERROR_REFUSED, "cannot collect %s: the guest has no such file",
                      pattern);
}
