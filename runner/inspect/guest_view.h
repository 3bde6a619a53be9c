/* A frozen guest or a snapshot, as the sections of a post-mortem see it. What is read is kept, so
 * a guest is good only until the guest runs again. */
#pragma once

#include "host/scx/queues.h"
#include "host/snapshot/snapshot.h"
#include "host/stacks/stacks.h"
#include "host/tasks/tasks.h"

typedef struct GuestView GuestView;

/* Borrows @target. Copies @registers (CpuRegisters) and @notes; either may be NULL. */
GuestView *guest_view_new(Target *target, const GArray *registers, const SnapshotNotes *notes);
void guest_view_free(GuestView *guest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestView, guest_view_free)

Target *guest_view_target(const GuestView *guest);
const SnapshotNotes *guest_view_notes(const GuestView *guest);

/* NULL if there are none for @cpu. */
const CpuRegisters *guest_view_registers(const GuestView *guest, guint cpu);

/* A Runqueue for each CPU, and every Task in order of pid. They belong to the guest. */
const GArray *guest_view_runqueues(GuestView *guest, GError **error);
const GArray *guest_view_tasks(GuestView *guest, GError **error);

/* The task whose pid the user gave as @argument. */
const Task *guest_view_find_task(GuestView *guest, const char *argument, GError **error);

/* The task that @cpu is running; NULL if it is idle. */
const Task *guest_view_current(GuestView *guest, guint cpu);

/* Whether @task is coldread's agent or one of its loaders. They are real-time, and run only for a
 * moment, but a freeze often follows a request that has just woken one. */
gboolean guest_view_is_ours(GuestView *guest, const Task *task);

/* Why guest_view_tasks() lacks some tasks, or NULL. */
const char *guest_view_tasks_damage(GuestView *guest);

/* Takes each wait from @runnable, Tasks of the same freeze: see Task.wait_ns. */
void guest_view_adopt_waits(GuestView *guest, const GArray *runnable);

/* A cgroup's path: from the workload root ("web", ".") for those under it, from the mount ("/")
 * for others. Belongs to the guest. NULL if it cannot be read. */
const char *guest_view_cgroup_name(GuestView *guest, VirtAddr cgroup);

/* The scheduler's clock at the freeze; 0 if it cannot be read. */
guint64 guest_view_clock_ns(GuestView *guest);

/* NULL if guest_view_tasks() fails. */
TaskReader *guest_view_task_reader(GuestView *guest);

Symbolizer *guest_view_symbolizer(GuestView *guest);

/* NULL if the kernel has no sched_ext. */
ScxView *guest_view_scx(GuestView *guest);

/* What sched_ext keeps for @task. FALSE if the task is of another class, or that cannot be read. */
gboolean guest_view_scx_task(GuestView *guest, const Task *task, ScxTask *out);

/* The stack of @task, from its CPU's registers if it is running. Its symbols belong to the
 * guest. */
Stack *guest_view_stack(GuestView *guest, const Task *task, GError **error);

/* Saves a snapshot. */
G_GNUC_WARN_UNUSED_RESULT
gboolean guest_view_save(const GuestView *guest, const char *path, GError **error);
