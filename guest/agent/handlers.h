/* The handlers of the requests that are not about processes. */
#pragma once

#include "guest/agent/server.h"

Handler handle_hello;
Handler handle_write, handle_read, handle_list, handle_mkdir, handle_rmdir, handle_put,
    handle_symlink, handle_mount, handle_module;
Handler handle_write_aside;

/* Answers for the child @pid, which has ended with @status, if handle_write_aside() made it. */
void writers_note_exit(Server *server, pid_t pid, int status);
