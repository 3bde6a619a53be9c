/* Moves processes to another cgroup. */
#include "guest/agent/processes/pids.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A process can fork between being listed and being moved, so the list is taken again. */
#define MAX_PASSES 4

typedef struct {
    Job job;
    Spawn *spawn; /* or NULL, for all that is in @source */
    char source[PATH_MAX], destination[PATH_MAX];
    int passes;
    Pids pids;
    size_t moved;
    size_t count_before; /* of the pass before */
} Move;

static void note_move(Spawns *spawns, pid_t pid, const char *cgroup, uint64_t cgroup_id)
{
    SpawnProcess *task = spawns_find_task(spawns, pid);
    if (!task || task->spawn->starting)
        return;
    for (size_t i = 0; i < task->record_count; i++)
        task->records[i]->cgroup_id = cgroup_id;
    free(task->spawn->cgroup);
    task->spawn->cgroup = strdup(cgroup);
}

static bool begin_pass(Move *move)
{
    move->count_before = move->pids.count;
    free(move->pids.items);
    move->pids = move->spawn ? pids_of_spawn(move->spawn) : (Pids){0};
    move->moved = 0;
    move->passes++;
    return move->spawn || pids_of_cgroup(move->source, "cgroup.procs", &move->pids);
}

static bool move_some(Spawns *spawns, Move *move, uint64_t until_ns)
{
    char path[PATH_MAX], text[16];
    struct stat cgroup;
    if (!path_join(path, move->destination, "cgroup.procs") || stat(move->destination, &cgroup) < 0)
        return false;
    for (; move->moved < move->pids.count && now_ns() < until_ns; move->moved++) {
        pid_t pid = move->pids.items[move->moved];
        if (file_write(path, text, snprintf(text, sizeof text, "%d", pid)))
            note_move(spawns, pid, move->destination, cgroup.st_ino);
        else if (errno != ESRCH)
            return false;
    }
    return true;
}

static bool advance_move(Server *server, Job *job, uint64_t until_ns)
{
    Move *move = (Move *)job;
    bool good = (move->moved < move->pids.count || begin_pass(move)) &&
                move_some(server->spawns, move, until_ns);
    bool again = move->passes < MAX_PASSES && move->pids.count > 0 &&
                 move->pids.count != move->count_before && !(move->spawn && move->spawn->kind);
    if (good && (move->moved < move->pids.count || again))
        return false;
    server_answer(server, job->id, good, "cannot move tasks%s%s to %s", move->spawn ? "" : " from ",
                  move->source, move->destination);
    free(move->pids.items);
    return true;
}

void handle_move(Server *server, Frame *frame)
{
    uint32_t id = frame_number(frame);
    Spawn *spawn = id ? spawns_find_or_refuse(server, frame, id) : NULL;
    if (id && !spawn)
        return;
    Move *move = allocate(1, sizeof *move);
    move->job = (Job){.id = frame->id, .advance = advance_move};
    move->spawn = spawn;
    snprintf(move->source, sizeof move->source, "%s", frame_string(frame));
    snprintf(move->destination, sizeof move->destination, "%s", frame_string(frame));
    server_start_job(server, &move->job);
}
