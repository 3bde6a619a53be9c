/* A frozen guest or a snapshot, as the sections of a post-mortem see it. What is read is kept, so
 * a scene is good only until the guest runs again. */
#pragma once

#include "host/scx/queues.h"
#include "host/snapshot/snapshot.h"
#include "host/tasks/symbols/stacks.h"
#include "host/tasks/tasks.h"

typedef struct Scene Scene;

/* Borrows @target. Copies @registers (CpuRegisters) and @notes; either may be NULL. */
Scene *scene_new(Target *target, const GArray *registers, const SnapshotNotes *notes);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

Target *scene_target(const Scene *scene);
const SnapshotNotes *scene_notes(const Scene *scene);

/* NULL if there are none for @cpu. */
const CpuRegisters *scene_registers(const Scene *scene, guint cpu);

/* A Runqueue for each CPU, and every Task in order of pid. They belong to the scene. */
const GArray *scene_runqueues(Scene *scene, GError **error);
const GArray *scene_tasks(Scene *scene, GError **error);

/* Why scene_tasks() lacks some tasks, or NULL. */
const char *scene_tasks_damage(Scene *scene);

/* Takes each wait from @runnable, Tasks of the same freeze, if longer: see Task.wait_ns. */
void scene_adopt_waits(Scene *scene, const GArray *runnable);

/* A cgroup's path: from the workload root ("web", ".") for those under it, from the mount ("/")
 * for others. Belongs to the scene. NULL if it cannot be read. */
const char *scene_cgroup_name(Scene *scene, VirtAddr cgroup);

/* The scheduler's clock at the freeze; 0 if it cannot be read. */
guint64 scene_clock_ns(Scene *scene);

/* NULL if scene_tasks() fails. */
TaskReader *scene_task_reader(Scene *scene);

Symbolizer *scene_symbolizer(Scene *scene);

/* NULL if the kernel has no sched_ext. */
ScxView *scene_scx(Scene *scene);

/* What sched_ext keeps for @task. FALSE if the task is of another class, or that cannot be read. */
gboolean scene_scx_task(Scene *scene, const Task *task, ScxTask *out);

/* The stack of @task, from its CPU's registers if it is running. Its symbols belong to the
 * scene. */
Stack *scene_stack(Scene *scene, const Task *task, GError **error);

/* Saves a snapshot. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scene_save(const Scene *scene, const char *path, GError **error);
