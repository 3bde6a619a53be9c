/* QEMU's files in /proc, which may belong to another account. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Until a g_auto(ProcAccess) from proc_enter() ends, this thread can open them. */
typedef gboolean ProcAccess;

ProcAccess proc_enter(pid_t qemu);
void proc_leave(ProcAccess access);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(ProcAccess, proc_leave, FALSE)

/* Its list of mappings; empty if that cannot be read. Free it with g_free(). */
char *proc_read_maps(pid_t qemu);
