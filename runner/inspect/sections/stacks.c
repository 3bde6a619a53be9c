/* The sections `stacks` and `stack PID`. */
#include "runner/inspect/sections/show.h"

#define NAMES_A_STACK 8

/* Without a @stack, says @why. */
static void frames_text(const Stack *stack, const GError *why, GString *text)
{
    if (!stack) {
        render_line(text, "    (no stack: %s)", why->message);
        return;
    }
    render_frames(text, stack->frames);
    if (stack->cut_short)
        render_line(text, "    (cut short: %s)", stack->cut_short);
    else if (!stack->frames->len)
        render_line(text, "    (in user mode)");
}

void show_stack_text(GuestView *guest, const Task *task, GString *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Stack) stack = guest_view_stack(guest, task, &error);
    frames_text(stack, error, text);
}

void show_stack_members(GuestView *guest, const Task *task, JsonOut *json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Stack) stack = guest_view_stack(guest, task, &error);
    if (!stack) {
        json_out_null(json, "frames");
        json_out_string(json, "cut_short", error->message);
        return;
    }
    json_out_string(json, "unwinder", stack->method);
    render_frames_json(stack->frames, json, "frames");
    json_out_string(json, "cut_short", stack->cut_short);
}

static void stack_json(GuestView *guest, const Task *task, JsonOut *json, const char *key)
{
    json_out_object(json, key);
    json_out_int(json, "pid", task->pid);
    json_out_string(json, "name", task->name);
    show_stack_members(guest, task, json);
    json_out_end(json);
}

gboolean show_stack(GuestView *guest, const char *argument, const SectionOut *out, GError **error)
{
    const Task *task = guest_view_find_task(guest, argument, error);
    if (!task)
        return FALSE;
    if (out->text) {
        render_line(out->text, "%d (%s):", task->pid, task->name);
        show_stack_text(guest, task, out->text);
    }
    if (out->json)
        stack_json(guest, task, out->json, out->key);
    return TRUE;
}

/* Tasks whose stacks read the same, or cannot be read for the same reason. */
typedef struct {
    GString *stack, *names;
    guint count;
    gboolean runnable;
} StackGroup;

static void group_free(void *data)
{
    StackGroup *group = data;
    g_string_free(group->stack, TRUE);
    g_string_free(group->names, TRUE);
    g_free(group);
}

/* The group that @table has for @key, which it takes; or a new one, which is added to @groups. */
static StackGroup *find_group(GPtrArray *groups, GHashTable *table, void *key)
{
    StackGroup *group = g_hash_table_lookup(table, key);
    if (!group) {
        group = g_new(StackGroup, 1);
        *group = (StackGroup){.stack = g_string_new(NULL), .names = g_string_new(NULL)};
        g_ptr_array_add(groups, group);
    }
    g_hash_table_replace(table, key, group);
    return group;
}

static int runnable_first(const void *a, const void *b)
{
    return (*(StackGroup *const *)b)->runnable - (*(StackGroup *const *)a)->runnable;
}

static void stacks_text(GuestView *guest, const GArray *tasks, GString *text)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_stack =
        g_hash_table_new_full(stack_hash, stack_equal, (GDestroyNotify)stack_free, NULL);
    g_autoptr(GHashTable) by_reason = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        g_autoptr(GError) error = NULL;
        Stack *stack = guest_view_stack(guest, task, &error);
        StackGroup *group = stack ? find_group(groups, by_stack, stack)
                                  : find_group(groups, by_reason, g_strdup(error->message));
        if (!group->count)
            frames_text(stack, error, group->stack);
        if (group->count < NAMES_A_STACK)
            g_string_append_printf(group->names, "%s%d (%s)", group->count ? ", " : "", task->pid,
                                   task->name);
        group->count++;
        group->runnable |= task->runnable;
    }

    g_ptr_array_sort(groups, runnable_first);
    for (guint i = 0; i < groups->len; i++) {
        const StackGroup *group = groups->pdata[i];
        if (group->count > NAMES_A_STACK)
            g_string_append_printf(group->names, " and %u more", group->count - NAMES_A_STACK);
        render_line(text, "%s:", group->names->str);
        g_string_append(text, group->stack->str);
    }
}

gboolean show_stacks(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                     GError **error)
{
    const GArray *tasks = guest_view_tasks(guest, error);
    if (!tasks)
        return FALSE;
    if (out->text)
        stacks_text(guest, tasks, out->text);
    if (out->json) {
        json_out_array(out->json, out->key);
        for (guint i = 0; i < tasks->len; i++)
            stack_json(guest, &g_array_index(tasks, Task, i), out->json, NULL);
        json_out_end(out->json);
    }
    return TRUE;
}
