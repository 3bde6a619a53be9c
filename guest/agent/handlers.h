/* The handlers of the requests that are not about processes. */
#pragma once

#include "guest/agent/server.h"

Handler handle_hello;
Handler handle_write, handle_read, handle_list, handle_mkdir, handle_rmdir, handle_put,
    handle_symlink, handle_mknod, handle_exists, handle_mount;
Handler handle_write_aside, handle_module;

/* Answers for the child @pid, which has ended with @status, if one of those two made it. */
void aside_note_exit(Server *server, pid_t pid, int status);
