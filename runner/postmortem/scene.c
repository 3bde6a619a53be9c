#include "runner/postmortem/scene.h"

/* Each part is read when it is first asked for. */
struct Scene {
    Target *target;
    GArray *registers;
    SnapshotNotes notes;
    RunqueueReader *runqueue_reader;
    const GArray *runqueues;
    GError *runqueues_error;
    TaskReader *task_reader;
    GArray *tasks;
    GError *tasks_error;
    ScxView *scx;
    Symbolizer *symbolizer;
    StackReader *stack_reader;
    GHashTable *cgroup_names; /* by address */
};

Scene *scene_new(Target *target, const GArray *registers, const SnapshotNotes *notes)
{
    Scene *scene = g_new0(Scene, 1);
    scene->target = target;
    scene->registers = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    if (registers)
        g_array_append_vals(scene->registers, registers->data, registers->len);
    if (notes)
        snapshot_notes_copy(notes, &scene->notes);
    scene->cgroup_names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    return scene;
}

void scene_free(Scene *scene)
{
    g_hash_table_unref(scene->cgroup_names);
    g_clear_pointer(&scene->stack_reader, stack_reader_free);
    g_clear_pointer(&scene->symbolizer, symbolizer_free);
    g_clear_pointer(&scene->scx, scx_view_free);
    g_clear_error(&scene->tasks_error);
    g_clear_pointer(&scene->tasks, g_array_unref);
    g_clear_pointer(&scene->task_reader, task_reader_free);
    g_clear_error(&scene->runqueues_error);
    g_clear_pointer(&scene->runqueue_reader, runqueue_reader_free);
    snapshot_notes_clear(&scene->notes);
    g_array_unref(scene->registers);
    g_free(scene);
}

Target *scene_target(const Scene *scene)
{
    return scene->target;
}

const SnapshotNotes *scene_notes(const Scene *scene)
{
    return &scene->notes;
}

const CpuRegisters *scene_registers(const Scene *scene, guint cpu)
{
    return cpu < scene->registers->len ? &g_array_index(scene->registers, CpuRegisters, cpu) : NULL;
}

const GArray *scene_runqueues(Scene *scene, GError **error)
{
    if (!scene->runqueues && !scene->runqueues_error) {
        scene->runqueue_reader = runqueue_reader_new(scene->target, &scene->runqueues_error);
        if (scene->runqueue_reader)
            scene->runqueues =
                runqueue_reader_read(scene->runqueue_reader, &scene->runqueues_error);
    }
    if (!scene->runqueues)
        g_propagate_error(error, g_error_copy(scene->runqueues_error));
    return scene->runqueues;
}

guint64 scene_clock_ns(Scene *scene)
{
    const GArray *runqueues = scene_runqueues(scene, NULL);
    return MAX(scene->notes.clock_ns, runqueues ? runqueues_clock_ns(runqueues) : 0);
}

const GArray *scene_tasks(Scene *scene, GError **error)
{
    if (!scene->tasks && !scene->tasks_error) {
        scene->task_reader = task_reader_new(scene->target, &scene->tasks_error);
        if (scene->task_reader)
            scene->tasks =
                task_reader_all(scene->task_reader, scene_clock_ns(scene), &scene->tasks_error);
    }
    if (scene->tasks && (scene->tasks->len || !scene->tasks_error))
        return scene->tasks;
    g_propagate_error(error, g_error_copy(scene->tasks_error));
    return NULL;
}

const char *scene_tasks_damage(Scene *scene)
{
    return scene_tasks(scene, NULL) && scene->tasks_error ? scene->tasks_error->message : NULL;
}

TaskReader *scene_task_reader(Scene *scene)
{
    return scene_tasks(scene, NULL) ? scene->task_reader : NULL;
}

void scene_adopt_waits(Scene *scene, const GArray *runnable)
{
    if (!scene_tasks(scene, NULL))
        return;
    g_autoptr(GHashTable) by_addr = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < runnable->len; i++) {
        Task *task = &g_array_index(runnable, Task, i);
        g_hash_table_insert(by_addr, &task->addr.value, task);
    }
    for (guint i = 0; i < scene->tasks->len; i++) {
        Task *task = &g_array_index(scene->tasks, Task, i);
        const Task *watched = g_hash_table_lookup(by_addr, &task->addr.value);
        if (watched && task_is_waiting(task) && watched->switches == task->switches)
            task->wait_ns = MAX(task->wait_ns, watched->wait_ns);
    }
}

const char *scene_cgroup_name(Scene *scene, VirtAddr cgroup)
{
    char *name = g_hash_table_lookup(scene->cgroup_names, &cgroup.value);
    if (name || !scene_task_reader(scene))
        return name;
    g_autofree char *path = task_reader_cgroup_path(scene->task_reader, cgroup, NULL);
    if (!path)
        return NULL;
    const char *below = scene->notes.root ? cgroup_path_below(path, scene->notes.root) : NULL;
    name = g_strdup(below ? below : path);
    g_hash_table_insert(scene->cgroup_names, g_memdup2(&cgroup.value, sizeof cgroup.value), name);
    return name;
}

Symbolizer *scene_symbolizer(Scene *scene)
{
    if (!scene->symbolizer)
        scene->symbolizer = symbolizer_new(scene->target);
    return scene->symbolizer;
}

ScxView *scene_scx(Scene *scene)
{
    if (!scene->scx)
        scene->scx = scx_view_new(scene->target, NULL);
    return scene->scx;
}

gboolean scene_scx_task(Scene *scene, const Task *task, ScxTask *out)
{
    return task->sched_class == TASK_CLASS_EXT && scene_scx(scene) &&
           scx_read_task(scene->scx, task->addr, out, NULL);
}

Stack *scene_stack(Scene *scene, const Task *task, GError **error)
{
    if (!scene->stack_reader)
        scene->stack_reader = stack_reader_new(scene->target, scene_symbolizer(scene), error);
    if (!scene->stack_reader)
        return NULL;
    if (!task->running)
        return stack_reader_task(scene->stack_reader, task->addr);
    const CpuRegisters *registers = scene_registers(scene, task->cpu);
    if (registers)
        return stack_reader_cpu(scene->stack_reader, registers);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING,
                "it is running on CPU %u, whose registers were not read", task->cpu);
    return NULL;
}

gboolean scene_save(const Scene *scene, const char *path, GError **error)
{
    return snapshot_write(path, scene->target, scene->registers, &scene->notes, error);
}
