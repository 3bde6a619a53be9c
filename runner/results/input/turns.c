#include "runner/results/input/turns.h"

#include <math.h>

#define CPUS_MAX 8192
#define TIME_MAX_US 1e13

static double end_of(const GArray *cpu)
{
    return cpu->len ? g_array_index(cpu, Turn, cpu->len - 1).until_us : 0;
}

static double number_at(JsonObject *line, const char *name, guint index)
{
    JsonNode *node = json_array_get_element(json_object_get_array_member(line, name), index);
    GType type = json_node_get_value_type(node);
    return type == G_TYPE_INT64 || type == G_TYPE_DOUBLE ? json_node_get_double(node) : NAN;
}

static void add_turn(Turns *turns, GArray *cpu, double task, double until_us)
{
    if (!(until_us >= end_of(cpu) && until_us < TIME_MAX_US))
        return;
    gboolean is_known = task >= 0 && task <= turns->tasks->len &&
                        (task < 1 || turns->tasks->pdata[(guint)task - 1]);
    Turn turn = {.until_us = until_us, .task = is_known ? (gint32)task : TURN_UNKNOWN};
    turns->until_us = fmax(turns->until_us, until_us);
    /* A turn is cut in two where it was under way at a failure. */
    if (cpu->len && g_array_index(cpu, Turn, cpu->len - 1).task == turn.task)
        g_array_set_size(cpu, cpu->len - 1);
    g_array_append_val(cpu, turn);
}

static void add_line(Turns *turns, JsonObject *line)
{
    double task = json_in_number(line, "task"), number = json_in_number(line, "cpu");
    /* A damaged line leaves a hole among the tasks. */
    if (task > turns->tasks->len && task <= turns->tasks->len + CPUS_MAX) {
        g_ptr_array_set_size(turns->tasks, (int)task - 1);
        g_ptr_array_add(turns->tasks, json_object_ref(line));
    }
    if (!(number >= 0 && number < CPUS_MAX))
        return;
    while (turns->cpus->len <= (guint)number)
        g_ptr_array_add(turns->cpus, g_array_new(FALSE, FALSE, sizeof(Turn)));
    GArray *cpu = turns->cpus->pdata[(guint)number];
    if (json_in_number(line, "from_us") > end_of(cpu))
        add_turn(turns, cpu, TURN_UNKNOWN, json_in_number(line, "from_us"));
    guint count = MIN(json_in_length(line, "tasks"), json_in_length(line, "until_us"));
    for (guint i = 0; i < count; i++)
        add_turn(turns, cpu, number_at(line, "tasks", i), number_at(line, "until_us", i));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Every CPU keeps the same stretch of time. */
static void keep_nearest(Turns *turns, double focus_us, guint max_turns)
{
    g_autoptr(GArray) distances = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint c = 0; c < turns->cpus->len; c++) {
        const GArray *cpu = turns->cpus->pdata[c];
        for (guint i = 0; i < cpu->len; i++)
            g_array_append_vals(
                distances, (double[]){fabs(g_array_index(cpu, Turn, i).until_us - focus_us)}, 1);
    }
    if (distances->len <= max_turns)
        return;
    g_array_sort(distances, compare_doubles);
    double reach_us = g_array_index(distances, double, max_turns);
    turns->from_us = fmax(focus_us - reach_us, 0);
    turns->until_us = fmin(focus_us + reach_us, turns->until_us);
    for (guint c = 0; c < turns->cpus->len; c++) {
        GArray *cpu = turns->cpus->pdata[c];
        Turn *all = (Turn *)cpu->data;
        guint first = 0, end = cpu->len;
        while (first < end && all[first].until_us <= turns->from_us)
            first++;
        while (end > first + 1 && all[end - 2].until_us >= turns->until_us)
            end--;
        if (end > first)
            all[end - 1].until_us = fmin(all[end - 1].until_us, turns->until_us);
        turns->left_out += cpu->len - (end - first);
        g_array_remove_range(g_array_set_size(cpu, end), 0, first);
    }
}

static void task_unref(void *task)
{
    if (task)
        json_object_unref(task);
}

static void drop_unused_tasks(Turns *turns)
{
    g_autoptr(GPtrArray) all = turns->tasks;
    g_autofree gint32 *numbers = g_new0(gint32, all->len + 1);
    turns->tasks = g_ptr_array_new_with_free_func(task_unref);
    for (guint c = 0; c < turns->cpus->len; c++) {
        GArray *cpu = turns->cpus->pdata[c];
        for (guint i = 0; i < cpu->len; i++) {
            gint32 *task = &g_array_index(cpu, Turn, i).task;
            if (*task <= TURN_IDLE)
                continue;
            if (!numbers[*task]) {
                g_ptr_array_add(turns->tasks, json_object_ref(all->pdata[*task - 1]));
                numbers[*task] = (gint32)turns->tasks->len;
            }
            *task = numbers[*task];
        }
    }
}

Turns *turns_read(const char *folder, double focus_us, guint max_turns)
{
    g_autofree char *path = g_build_filename(folder, "timeline.jsonl", NULL);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    Turns *turns = g_new0(Turns, 1);
    turns->cpus = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    turns->tasks = g_ptr_array_new_with_free_func(task_unref);
    while (!feof(file) && !ferror(file)) {
        g_autoptr(JsonObject) line = json_in_line(file, &(JsonIn){0}, NULL);
        add_line(turns, line);
    }
    fclose(file);
    keep_nearest(turns, fmin(focus_us, turns->until_us), max_turns);
    drop_unused_tasks(turns);
    return turns;
}

void turns_free(Turns *turns)
{
    g_ptr_array_unref(turns->cpus);
    g_ptr_array_unref(turns->tasks);
    g_free(turns);
}
