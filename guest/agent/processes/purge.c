/* Empties a cgroup, and answers once it is empty. */
#include "guest/agent/processes/pids.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PURGE_POLL_NS (5 * NS_PER_MS)
#define PURGE_SWEEP_NS (200 * NS_PER_MS)

/* Times a sweep's own length. The tasks need the CPU to die, and the agent outranks them. */
#define REST_PER_SWEEP 4

/* A request to empty a cgroup, not yet answered. */
typedef struct Purge {
    struct Purge *next;
    uint32_t id;
    uint64_t poll_at_ns, sweep_at_ns, give_up_at_ns;
    uint64_t patience_ns, reported_ns;
    size_t dying; /* at the last look */
    bool swept;
    char cgroup[];
} Purge;

static bool is_within(const char *path, const char *cgroup)
{
    size_t length = strlen(cgroup);
    return strncmp(path, cgroup, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

static bool is_populated(const char *cgroup)
{
    char events[128];
    return file_read_start(cgroup, "cgroup.events", events, sizeof events) &&
           strstr(events, "populated 1");
}

/* Stands in for cgroup.kill, after which some kernels also kill every process that is later
 * cloned into the cgroup. */
static void sweep(const char *cgroup)
{
    Pids pids = {0};
    pids_of_cgroup(cgroup, "cgroup.procs", &pids);
    pids_signal(pids, SIGKILL);

    DIR *children = opendir(cgroup);
    if (!children)
        return;
    for (struct dirent *entry; (entry = readdir(children));) {
        char child[PATH_MAX];
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0 && path_join(child, cgroup, entry->d_name) &&
            is_populated(child))
            sweep(child);
    }
    closedir(children);
}

/* The kernel is about to kill them, and that is the host's doing. */
void purge_note_write(Spawns *spawns, const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || strcmp(name, "/cgroup.kill") != 0)
        return;
    char *cgroup = strndup(path, name - path);
    for (Spawn *spawn = spawns->all; spawn; spawn = spawn->next)
        spawn->stopped |= is_within(spawn->cgroup, cgroup);
    free(cgroup);
}

void handle_kill(Server *server, Frame *frame)
{
    const char *cgroup = frame_string(frame);
    uint64_t timeout_ns = frame_number(frame) * NS_PER_US;
    if (access(cgroup, F_OK) < 0) {
        server_refuse(server, frame->id, "cannot empty %s", cgroup);
        return;
    }
    uint64_t reported_ns = now_ns();
    for (Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next) {
        if (spawn->alive && is_within(spawn->cgroup, cgroup)) {
            spawn->stopped = true;
            spawn_kill_groups(spawn);
            server_report_progress(server, frame->id, &reported_ns);
        }
    }
    uint64_t now = now_ns();
    size_t size = strlen(cgroup) + 1;
    Purge *purge = allocate(1, sizeof *purge + size);
    *purge = (Purge){
        .next = server->spawns->purges,
        .id = frame->id,
        .poll_at_ns = now,
        .sweep_at_ns = now + PURGE_SWEEP_NS,
        .give_up_at_ns = now + timeout_ns,
        .patience_ns = timeout_ns,
        .reported_ns = now,
    };
    memcpy(purge->cgroup, cgroup, size);
    server->spawns->purges = purge;
}

/* Returns whether it has been answered. The kernel tells of an emptied cgroup through a kworker,
 * which may not be running, so this polls. Walking a large tree is slow and seldom needed. */
static bool advance_purge(Server *server, Purge *purge)
{
    uint64_t now = now_ns();
    size_t dying = 0;
    for (const Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next)
        if (spawn->alive && spawn->stopped && is_within(spawn->cgroup, purge->cgroup))
            dying += spawn->alive;
    /* Thousands of tasks take many seconds to exit under emulation. */
    if (dying < purge->dying) {
        purge->give_up_at_ns = now + purge->patience_ns;
        purge->sweep_at_ns = now + PURGE_SWEEP_NS;
        server_report_progress(server, purge->id, &purge->reported_ns);
    }
    purge->dying = dying;
    if (!dying && !is_populated(purge->cgroup)) {
        server_done(server, purge->id);
        return true;
    }
    if (now >= purge->give_up_at_ns) {
        errno = ETIMEDOUT;
        server_refuse(server, purge->id, "the tasks of %s were killed but did not end",
                      purge->cgroup);
        return true;
    }
    if (now >= purge->sweep_at_ns || (!dying && !purge->swept)) {
        sweep(purge->cgroup);
        purge->swept = true;
        purge->sweep_at_ns = now_ns() + PURGE_SWEEP_NS + REST_PER_SWEEP * (now_ns() - now);
    }
    purge->poll_at_ns = now_ns() + PURGE_POLL_NS;
    return false;
}

uint64_t purges_run(Server *server)
{
    uint64_t next_ns = NEVER;
    for (Purge **link = &server->spawns->purges; *link;) {
        Purge *purge = *link;
        if (now_ns() >= purge->poll_at_ns && advance_purge(server, purge)) {
            *link = purge->next;
            free(purge);
            continue;
        }
        next_ns = purge->poll_at_ns < next_ns ? purge->poll_at_ns : next_ns;
        link = &purge->next;
    }
    return next_ns;
}
