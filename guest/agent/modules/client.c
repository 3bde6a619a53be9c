/* Asks the agent about modules, and hands them to the kernel. */
#include "guest/agent/modules/modules.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define AGENT_THREADS "/proc/1/task"
#define AGENT_POLL_MS 500
#define BLOCKED_POLLS 3
#define COMMAND_LINE_BYTES 4096

bool queue_read_all(WireQueue *queue, int fd)
{
    ssize_t size;
    while ((size = read(fd, wire_reserve(queue, PROTOCOL_CHUNK), PROTOCOL_CHUNK)) > 0)
        queue->end += size;
    return size == 0;
}

static bool agent_is_blocked(void)
{
    bool blocked = false;
    DIR *threads = opendir(AGENT_THREADS);
    if (!threads)
        return false;
    for (struct dirent *entry; !blocked && (entry = readdir(threads));) {
        char folder[PATH_MAX], text[128];
        blocked = path_join(folder, AGENT_THREADS, entry->d_name) &&
                  file_read_start(folder, "stat", text, sizeof text) && strstr(text, ") D ");
    }
    closedir(threads);
    return blocked;
}

/* If a system call of the agent's own made the kernel run modprobe, each would wait for the other.
 */
static bool await_agent(int fd)
{
    for (int blocked = 0; blocked < BLOCKED_POLLS;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, AGENT_POLL_MS) > 0)
            return read(fd, &(char){0}, 1) == 1;
        blocked = agent_is_blocked() ? blocked + 1 : 0;
    }
    errno = EDEADLK;
    return false;
}

static bool ask(QuestionKind kind, const char *name, WireQueue *answer, char *problem)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = MODULE_SOCKET};
    Question question = {.kind = kind};
    snprintf(question.name, sizeof question.name, "%s", name);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool answered = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                    await_agent(fd) &&
                    send(fd, &question, sizeof question, MSG_NOSIGNAL) == sizeof question &&
                    queue_read_all(answer, fd);
    if (!answered) {
        snprintf(problem, MODULE_PROBLEM_BYTES, "cannot reach coldread's agent at %s: %s%s",
                 MODULE_SOCKET, strerror(errno), fd < 0 ? "; the kernel needs CONFIG_UNIX" : "");
        errno = EIO;
    }
    fd_close(&fd);
    return answered;
}

/* Takes the next REPLY_DATA. At the end of the answer, *@done says whether that was a good one. */
static bool next_data(WireQueue *answer, Frame *frame, bool *done, char *problem)
{
    bool whole = wire_take(answer, frame) == WIRE_FRAME;
    if (whole && frame->type == REPLY_DATA)
        return true;
    *done = whole && frame->type == REPLY_DONE;
    if (!*done) {
        int cause = whole ? (int)frame_number(frame) : EIO;
        snprintf(problem, MODULE_PROBLEM_BYTES, "%s",
                 whole ? frame_string(frame) : "the host's answer was cut short");
        errno = cause;
    }
    return false;
}

bool module_find(const char *name, ModuleList *list, char *problem)
{
    WireQueue answer = {0};
    bool done = false;
    *list = (ModuleList){0};
    if (ask(QUESTION_FIND_MODULE, name, &answer, problem)) {
        list->items = allocate(wire_size(&answer) / sizeof(FrameHeader), sizeof *list->items);
        for (Frame frame; next_data(&answer, &frame, &done, problem);) {
            ListedModule *module = &list->items[list->count++];
            snprintf(module->name, sizeof module->name, "%s", frame_string(&frame));
            module->wanted = frame_number(&frame);
        }
    }
    wire_clear(&answer);
    return done;
}

bool module_fetch(const char *name, WireQueue *image, char *problem)
{
    WireQueue answer = {0};
    bool done = false;
    if (ask(QUESTION_FETCH_MODULE, name, &answer, problem)) {
        wire_reserve(image, wire_size(&answer));
        for (Frame frame; next_data(&answer, &frame, &done, problem);) {
            size_t size;
            const void *bytes = frame_bytes(&frame, &size);
            wire_append(image, bytes, size);
        }
    }
    wire_clear(&answer);
    return done;
}

/* The length of the word that begins @text. Double quotes protect spaces. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || !strchr(" \n", text[length])); length++)
        quoted ^= text[length] == '"';
    return length;
}

/* What follows "@name." in @word, or NULL. */
static const char *parameter_of(const char *word, const char *name)
{
    for (; *name; name++, word++)
        if (*name != (*word == '-' ? '_' : *word))
            return NULL;
    return *word == '.' ? word + 1 : NULL;
}

bool module_insert(const char *name, const void *image, size_t size, const char *more)
{
    char line[COMMAND_LINE_BYTES];
    WireQueue parameters = {0};
    file_read_start("/proc", "cmdline", line, sizeof line);
    for (const char *word = line; *word; word += strspn(word, " \n")) {
        const char *parameter = parameter_of(word, name);
        word += word_length(word);
        if (parameter) {
            wire_append(&parameters, parameter, word - parameter);
            wire_append(&parameters, " ", 1);
        }
    }
    wire_append(&parameters, more, strlen(more) + 1);
    bool loaded = syscall(SYS_init_module, image, size, wire_head(&parameters)) == 0;
    wire_clear(&parameters);
    return loaded;
}
