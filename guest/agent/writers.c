/* Writes that the kernel can hold up for long, such as taking a CPU offline. A child does each, so
 * that the agent goes on serving. */
#include "guest/agent/handlers.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define AGENT_PRIORITY 99

typedef struct PendingWrite {
    struct PendingWrite *next;
    pid_t pid;
    uint32_t id;
    char path[];
} PendingWrite;

void handle_write_aside(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    size_t size;
    const char *value = frame_bytes(frame, &size);
    pid_t pid = fork();
    if (pid == 0)
        _exit(file_write(path, value, size) ? 0 : errno);
    if (pid < 0) {
        server_refuse(server, frame->id, "cannot start a process to write to %s", path);
        return;
    }
    sched_apply(pid, (SchedAttributes){.policy = SCHED_FIFO, .priority = AGENT_PRIORITY});
    size_t path_size = strlen(path) + 1;
    PendingWrite *writer = allocate(1, sizeof *writer + path_size);
    *writer = (PendingWrite){.next = server->writers, .pid = pid, .id = frame->id};
    memcpy(writer->path, path, path_size);
    server->writers = writer;
}

void writers_note_exit(Server *server, pid_t pid, int status)
{
    PendingWrite **link = &server->writers;
    while (*link && (*link)->pid != pid)
        link = &(*link)->next;
    PendingWrite *writer = *link;
    if (!writer)
        return;
    *link = writer->next;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    server_answer(server, writer->id, errno == 0, "cannot write to %s", writer->path);
    free(writer);
}
