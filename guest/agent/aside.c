/* Requests that the kernel can hold up for long, such as taking a CPU offline, or in which it may
 * run modprobe. A child does each, so that the agent goes on serving. */
#include "guest/agent/handlers.h"
#include "guest/agent/init.h"
#include "guest/agent/modules/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct AsideRequest {
    struct AsideRequest *next;
    pid_t pid;
    uint32_t id;
    const char *verb; /* for a refusal: "cannot VERB OBJECT" */
    char object[];
} AsideRequest;

/* Returns true in the child, which must exit with 0 or an errno. */
static bool fork_aside(Server *server, uint32_t id, const char *verb, const char *object)
{
    pid_t pid = init_fork_helper();
    if (pid == 0)
        return true;
    if (pid < 0)
        return server_refuse(server, id, "cannot start a process to %s %s", verb, object);
    size_t object_size = strlen(object) + 1;
    AsideRequest *request = allocate(1, sizeof *request + object_size);
    *request = (AsideRequest){.next = server->aside, .pid = pid, .id = id, .verb = verb};
    memcpy(request->object, object, object_size);
    server->aside = request;
    return false;
}

void handle_write_aside(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    size_t size;
    const char *value = frame_bytes(frame, &size);
    if (fork_aside(server, frame->id, "write to", path))
        _exit(file_write(path, size ? value : "\n", size ? size : 1) ? 0 : errno);
}

void handle_module(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    const char *parameters = frame_string(frame);
    if (!fork_aside(server, frame->id, "load the module", basename(path)))
        return;
    WireQueue image = {0};
    int fd = open(path, O_RDONLY);
    bool loaded = fd >= 0 && unlink(path) == 0 && queue_read_all(&image, fd) &&
                  module_insert(basename(path), wire_head(&image), wire_size(&image), parameters);
    _exit(loaded ? 0 : errno);
}

void aside_note_exit(Server *server, pid_t pid, int status)
{
    AsideRequest **link = &server->aside;
    while (*link && (*link)->pid != pid)
        link = &(*link)->next;
    AsideRequest *request = *link;
    if (!request)
        return;
    *link = request->next;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    server_answer(server, request->id, errno == 0, "cannot %s %s", request->verb, request->object);
    free(request);
}
