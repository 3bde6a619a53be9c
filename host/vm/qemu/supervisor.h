/* A thread that watches QEMU. It reaps it, without which libvirt would wait on the zombie, and it
 * kills one that has stopped answering, without which a call to libvirt would never return. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct Supervisor Supervisor;

/* Makes this process a subreaper. QEMU's pid will appear in @pid_path. */
Supervisor *supervisor_new(const char *pid_path);

/* Kills QEMU, and waits until it is gone. */
void supervisor_free(Supervisor *supervisor);

/* 0 until QEMU has started. */
pid_t supervisor_pid(Supervisor *supervisor);

/* Around each call that waits for QEMU. */
void supervisor_begin_call(Supervisor *supervisor);
void supervisor_end_call(Supervisor *supervisor);

/* How QEMU ended, waiting up to @patience_us for that; or NULL. Free it with g_free(). */
char *supervisor_ending(Supervisor *supervisor, gint64 patience_us);

/* Whether that ending was by SIGKILL, and so came from outside QEMU. */
gboolean supervisor_saw_kill(Supervisor *supervisor);

/* How long the host has kept QEMU's vCPU threads waiting for a CPU, as a mean over the threads; -1
 * if the host does not say. */
gint64 supervisor_vcpu_wait_us(Supervisor *supervisor);
