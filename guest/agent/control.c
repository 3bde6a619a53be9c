/* Acts on running work: signals, lifetimes, moves, affinity, and emptying a cgroup. */
#include "guest/agent/processes/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIFETIME_GRACE_NS NS_PER_S
#define PURGE_POLL_NS (5 * NS_PER_MS)
#define PURGE_SWEEP_NS (200 * NS_PER_MS)

/* A process can fork between being listed and being dealt with, so lists are taken again. */
#define MAX_PASSES 4

/* A request to empty a cgroup, not yet answered. */
typedef struct Purge {
    struct Purge *next;
    uint32_t id;
    uint64_t poll_at_ns, sweep_at_ns, give_up_at_ns;
    bool swept;
    char cgroup[];
} Purge;

typedef struct {
    pid_t *items;
    size_t count;
} Pids;

static void pids_add(Pids *pids, pid_t pid)
{
    if (pids->count % 256 == 0) {
        pid_t *larger = reallocarray(pids->items, pids->count + 256, sizeof pid);
        if (!larger)
            abort();
        pids->items = larger;
    }
    pids->items[pids->count++] = pid;
}

static bool has_mark(pid_t pid, const Spawn *spawn)
{
    struct rlimit mark;
    return prlimit(pid, MARK_LIMIT, NULL, &mark) == 0 && mark.rlim_max == MARK_BASE + spawn->id;
}

/* Adds the processes or threads that @folder of /proc lists; with a @spawn, only its own. */
static void add_listed(Pids *pids, const char *folder, const Spawn *spawn)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 1 && (!spawn || has_mark(pid, spawn) ||
                        (spawn->tasks[0].alive && getsid(pid) == spawn->tasks[0].pid)))
            pids_add(pids, pid);
    }
    closedir(entries);
}

/* A worker's own children last only an instant, and are left out. */
static Pids list_spawn(const Spawn *spawn)
{
    Pids pids = {0};
    if (!spawn->kind)
        add_listed(&pids, "/proc", spawn);
    for (size_t i = 0; spawn->kind && i < spawn->task_count; i++)
        if (spawn->tasks[i].alive)
            pids_add(&pids, spawn->tasks[i].pid);
    return pids;
}

static bool list_cgroup(const char *cgroup, const char *file, Pids *pids)
{
    char path[PATH_MAX], line[32];
    FILE *list = path_join(path, cgroup, file) ? fopen(path, "re") : NULL;
    if (!list)
        return false;
    while (fgets(line, sizeof line, list)) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (pid > 1)
            pids_add(pids, pid);
    }
    fclose(list);
    return true;
}

static void signal_all(Pids pids, int signal)
{
    for (size_t i = 0; i < pids.count; i++)
        kill(pids.items[i], signal);
    free(pids.items);
}

/* Unlike a list, a process group is killed whole, however fast it forks. */
static void kill_groups(Spawn *spawn)
{
    uint64_t now = now_ns();
    for (size_t i = 0; i < spawn->task_count; i++) {
        Task *task = &spawn->tasks[i];
        if (!task->alive)
            continue;
        if (task->record && !task->record->ended_ns)
            task->record->ended_ns = now;
        kill(task->pid, SIGKILL);
        kill(-task->pid, SIGKILL);
    }
}

static void wake_at(Spawns *spawns, uint64_t time_ns)
{
    if (time_ns < spawns->next_timer_ns)
        spawns->next_timer_ns = time_ns;
}

static void stop(Spawns *spawns, Spawn *spawn, uint64_t grace_ns)
{
    spawn->stopped = true;
    spawn->stop_at_ns = spawn->kill_at_ns = NEVER;
    if (grace_ns > 0 && !spawn->kind) {
        signal_all(list_spawn(spawn), SIGTERM);
        spawn->kill_at_ns = now_ns() + grace_ns;
        wake_at(spawns, spawn->kill_at_ns);
        return;
    }
    kill_groups(spawn);
    for (int pass = 0; !spawn->kind && pass < 2; pass++)
        signal_all(list_spawn(spawn), SIGKILL);
}

void control_start_lifetime(Spawns *spawns, Spawn *spawn, uint64_t start_ns)
{
    if (spawn->lifetime_ns == 0)
        return;
    spawn->stop_at_ns = start_ns + spawn->lifetime_ns;
    wake_at(spawns, spawn->stop_at_ns);
}

static Spawn *find_or_refuse(Server *server, const Frame *frame, uint32_t id)
{
    Spawn *spawn = spawns_find(server->spawns, id);
    errno = ESRCH;
    if (!spawn)
        server_refuse(server, frame->id, "cannot find spawn %u", id);
    return spawn;
}

void handle_signal(Server *server, Frame *frame)
{
    Spawn *spawn = find_or_refuse(server, frame, frame_number(frame));
    if (!spawn)
        return;
    signal_all(list_spawn(spawn), (int)frame_number(frame));
    server_done(server, frame->id);
}

void handle_stop(Server *server, Frame *frame)
{
    Spawn *spawn = find_or_refuse(server, frame, frame_number(frame));
    if (!spawn)
        return;
    stop(server->spawns, spawn, frame_number(frame) * NS_PER_US);
    server_done(server, frame->id);
}

static void note_move(Spawns *spawns, pid_t pid, const char *cgroup, uint64_t cgroup_id)
{
    Task *task = spawns_find_task(spawns, pid);
    if (!task)
        return;
    if (task->record)
        task->record->cgroup_id = cgroup_id;
    free(task->spawn->cgroup);
    task->spawn->cgroup = strdup(cgroup);
}

static bool move_all(Spawns *spawns, Pids pids, const char *destination)
{
    char path[PATH_MAX], text[16];
    struct stat cgroup;
    bool moved = path_join(path, destination, "cgroup.procs") && stat(destination, &cgroup) == 0;
    for (size_t i = 0; moved && i < pids.count; i++) {
        if (file_write(path, text, snprintf(text, sizeof text, "%d", pids.items[i])))
            note_move(spawns, pids.items[i], destination, cgroup.st_ino);
        else
            moved = errno == ESRCH;
    }
    free(pids.items);
    return moved;
}

void handle_move(Server *server, Frame *frame)
{
    uint32_t id = frame_number(frame);
    const char *source = frame_string(frame);
    const char *destination = frame_string(frame);
    Spawn *spawn = id ? find_or_refuse(server, frame, id) : NULL;
    if (id && !spawn)
        return;

    size_t before = 0;
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        Pids pids = spawn ? list_spawn(spawn) : (Pids){0};
        if ((!spawn && !list_cgroup(source, "cgroup.procs", &pids)) ||
            !move_all(server->spawns, pids, destination)) {
            server_refuse(server, frame->id, "cannot move tasks%s%s to %s", spawn ? "" : " from ",
                          source, destination);
            return;
        }
        if (pids.count == 0 || pids.count == before || (spawn && spawn->kind))
            break;
        before = pids.count;
    }
    server_done(server, frame->id);
}

static Pids list_threads(const Spawn *spawn)
{
    Pids processes = list_spawn(spawn), threads = {0};
    for (size_t i = 0; i < processes.count; i++) {
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%d/task", processes.items[i]);
        add_listed(&threads, folder, NULL);
    }
    free(processes.items);
    return threads;
}

void handle_affinity(Server *server, Frame *frame)
{
    uint32_t id = frame_number(frame);
    const char *cgroup = frame_string(frame);
    cpu_set_t cpus;
    spawns_read_cpus(frame, &cpus);
    Spawn *spawn = id ? find_or_refuse(server, frame, id) : NULL;
    if (id && !spawn)
        return;

    Pids threads = spawn ? list_threads(spawn) : (Pids){0};
    bool set = spawn || list_cgroup(cgroup, "cgroup.threads", &threads);
    for (size_t i = 0; set && i < threads.count; i++)
        set = sched_setaffinity(threads.items[i], sizeof cpus, &cpus) == 0 || errno == ESRCH;
    if (set)
        server_done(server, frame->id);
    else
        server_refuse(server, frame->id, "cannot set the affinity of tasks in %s%s",
                      spawn ? spawn->cgroup : cgroup,
                      errno == EINVAL ? " (one of the CPUs must be online and in its cpuset)" : "");
    free(threads.items);
}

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
    list_cgroup(cgroup, "cgroup.procs", &pids);
    signal_all(pids, SIGKILL);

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

void handle_kill(Server *server, Frame *frame)
{
    const char *cgroup = frame_string(frame);
    uint64_t now = now_ns(), timeout_ns = frame_number(frame) * NS_PER_US;
    if (access(cgroup, F_OK) < 0) {
        server_refuse(server, frame->id, "cannot empty %s", cgroup);
        return;
    }
    for (Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next) {
        if (spawn->alive && is_within(spawn->cgroup, cgroup)) {
            spawn->stopped = true;
            kill_groups(spawn);
        }
    }
    size_t size = strlen(cgroup) + 1;
    Purge *purge = allocate(1, sizeof *purge + size);
    *purge =
        (Purge){server->spawns->purges, frame->id, now, now + PURGE_SWEEP_NS, now + timeout_ns};
    memcpy(purge->cgroup, cgroup, size);
    server->spawns->purges = purge;
}

static bool has_live_spawn(const Spawns *spawns, const char *cgroup)
{
    for (const Spawn *spawn = spawns->all; spawn; spawn = spawn->next)
        if (spawn->alive && spawn->stopped && is_within(spawn->cgroup, cgroup))
            return true;
    return false;
}

/* Returns whether it has been answered. The kernel tells of an emptied cgroup through a kworker,
 * which may not be running, so this polls. Walking a large tree is slow and seldom needed. */
static bool advance_purge(Server *server, Purge *purge)
{
    uint64_t now = now_ns();
    bool dying = has_live_spawn(server->spawns, purge->cgroup);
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
        purge->sweep_at_ns = now_ns() + PURGE_SWEEP_NS + 4 * (now_ns() - now);
    }
    purge->poll_at_ns = now_ns() + PURGE_POLL_NS;
    return false;
}

static uint64_t run_purges(Server *server)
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

static void run_lifetimes(Spawns *spawns, uint64_t now)
{
    spawns->next_timer_ns = NEVER;
    for (Spawn *spawn = spawns->all; spawn; spawn = spawn->next) {
        if (now >= spawn->kill_at_ns)
            stop(spawns, spawn, 0);
        else if (now >= spawn->stop_at_ns)
            stop(spawns, spawn, LIFETIME_GRACE_NS);
        wake_at(spawns, spawn->stop_at_ns);
        wake_at(spawns, spawn->kill_at_ns);
    }
}

uint64_t control_run_timers(Server *server)
{
    Spawns *spawns = server->spawns;
    if (spawns->next_timer_ns != NEVER && now_ns() >= spawns->next_timer_ns)
        run_lifetimes(spawns, now_ns());
    uint64_t purge_ns = run_purges(server);
    return purge_ns < spawns->next_timer_ns ? purge_ns : spawns->next_timer_ns;
}
