/* Modules on demand. The guest has no /lib/modules: its modprobe and modinfo are the agent's
 * program under other names, and they get each module from the host through the agent. */
#pragma once

#include "guest/agent/server.h"

#define MODULE_SOCKET AGENT_HOME "/modules.socket"

/* What a tool writes to the socket. The agent sends one byte as it accepts the connection, then the
 * host's answer, and then closes it. */
typedef struct {
    QuestionKind kind;
    char name[QUESTION_MAX_NAME];
} Question;

/* relay.c, in the agent */
void module_relay_listen(Server *server);
Handler handle_answer;

/* modprobe.c and modinfo.c */
int modprobe_main(int argc, char **argv);
int modinfo_main(int argc, char **argv);

/* client.c, for those two. A failure leaves its cause in errno, and words for it in @problem. */

#define MODULE_NAME_BYTES 64
#define MODULE_PROBLEM_BYTES 512

typedef struct {
    char name[MODULE_NAME_BYTES];
    bool wanted; /* for itself, and not only as a dependency */
} ListedModule;

typedef struct {
    ListedModule *items; /* dependencies first; free it with free() */
    size_t count;        /* 0 for a module that is built in */
} ModuleList;

/* @name may be an alias. ENOENT means that the kernel has no such module. */
bool module_find(const char *name, ModuleList *list, char *problem);

/* Appends the uncompressed module to @image. */
bool module_fetch(const char *name, WireQueue *image, char *problem);

/* Loads a module with the parameters that the kernel's command line has for it, and then @more. */
bool module_insert(const char *name, const void *image, size_t size, const char *more);

/* Reads to the end of @fd. */
bool queue_read_all(WireQueue *queue, int fd);
