/* Brings files out of the guest. Only plain files and folders are ever made, from names that
 * agent_list() has vetted, so nothing that the guest says can lead outside the host's folder. */
#include "runner/machine/agent/payload.h"

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/machine/agent/link.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_DEPTH 32
#define MAX_WILDCARD_MATCHES 20000

typedef struct {
    Agent *agent;
    const char *folder;
    CollectBudget *budget;
    guint matches;
    guint looks_left; /* at what wildcards match, which may lead to nothing */
    GError *skipped;  /* why the first file that was left out was */
} FileCollector;

typedef struct {
    FILE *stream;
    const char *host_path;
    CollectBudget *budget;
} Download;

static gboolean was_refused(const FileCollector *collector, const GError *error, int guest_errno)
{
    return g_error_matches(error, AGENT_ERROR, AGENT_ERROR_REFUSED) &&
           agent_errno(collector->agent) == guest_errno;
}

/* Takes @failure. A refusal costs only the file that it is about; anything else ends the walk. */
static gboolean skip_or_fail(FileCollector *collector, GError *failure, GError **error)
{
    if (!g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        g_propagate_error(error, failure);
        return FALSE;
    }
    if (collector->skipped)
        g_error_free(failure);
    else
        collector->skipped = failure;
    return TRUE;
}

/* Goes by errno. A name that the host cannot hold, or that was a file and is now a folder, is the
 * guest's doing and must not break the run. */
static gboolean cannot_make(FileCollector *collector, const char *path, const char *host_path,
                            GError **error)
{
    if (errno != ENAMETOOLONG && errno != ENOTDIR && errno != EISDIR && errno != EEXIST &&
        errno != EILSEQ && errno != EINVAL)
        return files_fail(error, "create", host_path);
    GError *failure = g_error_new(AGENT_ERROR, AGENT_ERROR_REFUSED, "cannot collect %s: %s", path,
                                  g_strerror(errno));
    return skip_or_fail(collector, failure, error);
}

static gboolean write_piece(const void *bytes, size_t size, void *data, GError **error)
{
    Download *download = data;
    download->budget->bytes -= size;
    return (fwrite(bytes, 1, size, download->stream) == size && fflush(download->stream) == 0) ||
           files_fail(error, "write", download->host_path);
}

/* Not an AtomicFile, whose temporary name would be too long for the longest names. */
static gboolean take_file(FileCollector *collector, const char *path, const char *host_path,
                          GError **error)
{
    g_autofree char *parent = g_path_get_dirname(host_path);
    unlink(host_path); /* two patterns may match it */
    g_autoptr(FILE) stream =
        g_mkdir_with_parents(parent, 0777) == 0 ? fopen(host_path, "wxe") : NULL;
    if (!stream)
        return cannot_make(collector, path, host_path, error);

    guint64 room_bytes = collector->budget->bytes;
    GError *failure = NULL;
    Download download = {.stream = stream, .host_path = host_path, .budget = collector->budget};
    if (agent_read_into(collector->agent, path, room_bytes, write_piece, &download, &failure))
        return TRUE;
    unlink(host_path);
    if (!was_refused(collector, failure, EFBIG))
        return skip_or_fail(collector, failure, error);
    g_error_free(failure);
    g_autofree char *room = text_size(room_bytes);
    return agent_fail(error, AGENT_ERROR_REFUSED,
                      "cannot collect %s: it is larger than the %s that may still be collected",
                      path, room);
}

static gboolean spend(guint *left, const char *path, GError **error)
{
    if (*left == 0)
        return agent_fail(error, AGENT_ERROR_REFUSED, "cannot collect %s: too many files", path);
    --*left;
    return TRUE;
}

static gboolean take(FileCollector *collector, const char *path, gboolean is_folder, guint depth,
                     GError **error)
{
    if (depth > MAX_DEPTH)
        return agent_fail(error, AGENT_ERROR_REFUSED,
                          "cannot collect %s: it is more than %d folders deep", path, MAX_DEPTH);
    if (!spend(&collector->budget->files, path, error))
        return FALSE;
    g_autofree char *host_path = g_build_filename(collector->folder, path, NULL);
    if (!is_folder)
        return take_file(collector, path, host_path, error);

    GError *failure = NULL;
    g_autoptr(GPtrArray) entries = agent_list(collector->agent, path, &failure);
    if (!entries)
        return skip_or_fail(collector, failure, error);
    if (g_mkdir_with_parents(host_path, 0777) < 0)
        return cannot_make(collector, path, host_path, error);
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
static gboolean match(FileCollector *collector, const char *path, char **names, GError **error)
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
    if (!entries && !is_file)
        return skip_or_fail(collector, g_steal_pointer(&failure), error);
    if (!*names) {
        collector->matches++;
        return take(collector, path, !is_file, 0, error);
    }

    for (guint i = 0; entries && i < entries->len; i++) {
        const AgentEntry *entry = entries->pdata[i];
        g_autofree char *name = g_utf8_make_valid(entry->name, -1);
        gboolean usable = S_ISDIR(entry->mode) || (S_ISREG(entry->mode) && !names[1]);
        if (!usable || !g_pattern_match_simple(*names, name))
            continue;
        g_autofree char *child = g_build_filename(path, entry->name, NULL);
        if (!spend(&collector->looks_left, child, error) ||
            !match(collector, child, names + 1, error))
            return FALSE;
    }
    return TRUE;
}

gboolean payload_collect(Agent *agent, const char *pattern, const char *folder,
                         CollectBudget *budget, GError **error)
{
    g_autofree char *canonical = g_canonicalize_filename(pattern, "/");
    g_auto(GStrv) names = g_strsplit(canonical + strspn(canonical, "/"), "/", -1);
    FileCollector collector = {
        .agent = agent, .folder = folder, .budget = budget, .looks_left = MAX_WILDCARD_MATCHES};
    gboolean walked = match(&collector, "/", names, error);
    g_autoptr(GError) skipped = collector.skipped;
    if (!walked)
        return FALSE;
    if (skipped) {
        g_propagate_error(error, g_steal_pointer(&skipped));
        return FALSE;
    }
    return collector.matches > 0 ||
           agent_fail(error, AGENT_ERROR_REFUSED, "cannot collect %s: the guest has no such file",
                      pattern);
}
