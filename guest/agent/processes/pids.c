#include "guest/agent/processes/pids.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GROWTH 256

static void pids_add(Pids *pids, pid_t pid)
{
    if (pids->count % GROWTH == 0) {
        pid_t *larger = reallocarray(pids->items, pids->count + GROWTH, sizeof pid);
        if (!larger)
            abort();
        pids->items = larger;
    }
    pids->items[pids->count++] = pid;
}

static bool belongs_to(pid_t pid, const Spawn *spawn)
{
    struct rlimit mark;
    if (prlimit(pid, MARK_LIMIT, NULL, &mark) == 0 && mark.rlim_max == MARK_BASE + spawn->id)
        return true;
    for (size_t i = 0; spawn->kind && i < spawn->task_count; i++)
        if (getpgid(pid) == spawn->tasks[i].pid)
            return true;
    return spawn->tasks[0].alive && getsid(pid) == spawn->tasks[0].pid;
}

/* Adds the processes or threads that @folder of /proc lists; with a @spawn, only its own. */
static void add_listed(Pids *pids, const char *folder, const Spawn *spawn)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 1 && (!spawn || belongs_to(pid, spawn)))
            pids_add(pids, pid);
    }
    closedir(entries);
}

Pids pids_of_spawn(const Spawn *spawn)
{
    Pids pids = {0};
    bool has_descendants = !spawn->kind || spawn->kind->keeps_child;
    if (has_descendants)
        add_listed(&pids, "/proc", spawn);
    for (size_t i = 0; !has_descendants && i < spawn->task_count; i++)
        if (spawn->tasks[i].alive)
            pids_add(&pids, spawn->tasks[i].pid);
    return pids;
}

bool pids_of_cgroup(const char *cgroup, const char *file, Pids *pids)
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

void pids_signal(Pids pids, int signal)
{
    for (size_t i = 0; i < pids.count; i++)
        kill(pids.items[i], signal);
    free(pids.items);
}

Pids pids_of_threads(const Spawn *spawn)
{
    Pids processes = pids_of_spawn(spawn), threads = {0};
    for (size_t i = 0; i < processes.count; i++) {
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%d/task", processes.items[i]);
        add_listed(&threads, folder, NULL);
    }
    free(processes.items);
    return threads;
}
