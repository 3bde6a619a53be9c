#include "runner/results/input/cell.h"

#include <math.h>
#include <string.h>

#include "runner/base/text.h"
#include "runner/results/input/figures.h"

#define MAX_REASONS 50
#define MAX_STOPPED 50
#define BPF_SUFFIX ".bpf.o"

const char *const axis_names[AXIS_COUNT + 1] = {"kernel", "scheduler", "topology", "scenario"};

Cell *cell_new(const char *const axes[AXIS_COUNT], guint repeat)
{
    Cell *cell = g_new0(Cell, 1);
    GString *name = g_string_new(""), *folder = g_string_new("");
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        g_autofree char *component = text_file_name(axes[axis]);
        cell->axes[axis] = g_strdup(axes[axis]);
        g_string_append_printf(name, "%s%s", axis ? "/" : "", axes[axis]);
        g_string_append_printf(folder, "%s%s", axis ? "/" : "", component);
    }
    /* The first has no number, so that raising `repeat` keeps the runs already made. */
    if (repeat > 1) {
        g_string_append_printf(name, "@%u", repeat);
        g_string_append_printf(folder, "@%u", repeat);
    }
    cell->name = g_string_free(name, FALSE);
    cell->folder = g_string_free(folder, FALSE);
    cell->repeat = repeat;
    cell->verdict = VERDICT_BROKEN;
    cell->reasons = g_ptr_array_new_with_free_func(g_free);
    cell->notes = g_ptr_array_new_with_free_func(g_free);
    return cell;
}

void cell_free(Cell *cell)
{
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_free(cell->axes[axis]);
    g_free(cell->name);
    g_free(cell->folder);
    g_free(cell->scheduler_file);
    g_free(cell->source);
    g_free(cell->fingerprint);
    g_free(cell->reproduce);
    g_free(cell->started);
    g_free(cell->release);
    g_ptr_array_unref(cell->reasons);
    g_ptr_array_unref(cell->notes);
    g_free(cell);
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static Cell *cell_from_labels(JsonObject *result, const char *fallback_name)
{
    JsonObject *labels = json_in_object(result, "labels");
    JsonObject *kernel = json_in_object(result, "kernel");
    JsonObject *scheduler = json_in_object(result, "scheduler");
    /* A scheduler that never attached has no name but its file's. */
    const char *path = either(json_in_string(scheduler, "path"), AXIS_DEFAULT);
    const char *file = strchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *axes[AXIS_COUNT] = {
        [AXIS_KERNEL] = either(json_in_string(kernel, "spec"), AXIS_UNKNOWN),
        [AXIS_SCHEDULER] = either(json_in_string(scheduler, "name"), file),
        [AXIS_TOPOLOGY] = AXIS_DEFAULT,
        [AXIS_SCENARIO] = either(json_in_string(result, "scenario"), fallback_name),
    };
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        axes[axis] = either(json_in_string(labels, axis_names[axis]), axes[axis]);

    guint64 repeat = 1;
    g_ascii_string_to_unsigned(either(json_in_string(labels, "repeat"), "1"), 10, 1, G_MAXUINT,
                               &repeat, NULL);
    Cell *cell = cell_new(axes, repeat);
    cell->fingerprint = g_strdup(json_in_string(labels, "fingerprint"));
    if (json_in_string(scheduler, "path") && !json_in_string(labels, axis_names[AXIS_SCHEDULER]))
        cell->scheduler_file = g_strndup(
            file, strlen(file) - (g_str_has_suffix(file, BPF_SUFFIX) ? strlen(BPF_SUFFIX) : 0));
    if (!cell->fingerprint) {
        g_free(cell->name);
        g_free(cell->folder);
        gboolean is_top = g_str_equal(fallback_name, ".");
        cell->name = g_strdup(is_top ? axes[AXIS_SCENARIO] : fallback_name);
        cell->folder = is_top ? text_file_name(cell->name) : g_strdup(fallback_name);
    }
    return cell;
}

/* Copies of a command are named once. */
typedef struct {
    GPtrArray *texts;
    guint counts[MAX_STOPPED];
    guint more;
} Stopped;

typedef struct {
    Stopped stopped;
    gboolean subtests, figures, failed;
} CommandsSeen;

char *command_describe(JsonObject *command)
{
    const char *cgroup = json_in_string(command, "cgroup");
    g_autofree char *line = text_first_line(either(json_in_string(command, "command"), ""));
    return g_strdup_printf("%s%s%s (%s)", either(json_in_string(command, "name"), "a command"),
                           cgroup ? " in " : "", either(cgroup, ""), line);
}

static void add_stopped(Stopped *stopped, JsonObject *command)
{
    g_autofree char *text = command_describe(command);
    guint index = stopped->texts->len;
    g_ptr_array_find_with_equal_func(stopped->texts, text, g_str_equal, &index);
    if (index == MAX_STOPPED) {
        stopped->more++;
        return;
    }
    if (index == stopped->texts->len)
        g_ptr_array_add(stopped->texts, g_steal_pointer(&text));
    stopped->counts[index]++;
}

static void see_command(JsonObject *command, void *data)
{
    CommandsSeen *seen = data;
    seen->subtests |= json_in_object(command, "tests") != NULL;
    seen->figures |=
        json_in_object(command, "metrics") || !isnan(json_in_number(command, "elapsed_us"));
    seen->failed |= json_in_bool(command, "failed");
    if (json_in_bool(command, "stopped"))
        add_stopped(&seen->stopped, command);
}

static void read_notes(Cell *cell, JsonObject *result, const Stopped *stopped)
{
    for (guint i = 0; i < json_in_length(result, "warnings"); i++)
        g_ptr_array_add(
            cell->notes,
            g_strconcat("warning: ", either(json_in_string_at(result, "warnings", i), ""), NULL));
    double more = json_in_number(json_in_object(result, "omitted"), "warnings");
    if (more > 0)
        g_ptr_array_add(cell->notes, g_strdup_printf("warning: %.0f more in result.json", more));
    for (guint i = 0; i < stopped->texts->len; i++) {
        g_autofree char *times = g_strdup_printf(", %u times", stopped->counts[i]);
        g_ptr_array_add(cell->notes, g_strconcat("had to be stopped: ", stopped->texts->pdata[i],
                                                 stopped->counts[i] > 1 ? times : NULL, NULL));
    }
    if (stopped->more)
        g_ptr_array_add(cell->notes, g_strdup_printf("had to be stopped: %u more in result.json",
                                                     stopped->more));
}

static void read_outcome(Cell *cell, JsonObject *result, const char *path)
{
    if (!result_is_readable(result)) {
        g_ptr_array_add(cell->reasons,
                        g_strdup_printf("%s has a format that this coldread cannot read", path));
        return;
    }
    if (!verdict_parse(either(json_in_string(result, "verdict"), ""), &cell->verdict)) {
        cell->verdict = VERDICT_BROKEN;
        g_ptr_array_add(cell->reasons, g_strdup_printf("%s has no verdict", path));
    }
    for (guint i = 0; i < json_in_length(result, "reasons"); i++)
        g_ptr_array_add(cell->reasons,
                        g_strdup(either(json_in_string_at(result, "reasons", i), "")));
    double more = json_in_number(json_in_object(result, "omitted"), "reasons");
    if (more > 0)
        g_ptr_array_add(cell->reasons, g_strdup_printf("and %.0f more in result.json", more));
    cell->reproduce = g_strdup(json_in_string(result, "reproduce"));
    cell->wall_us = fmax(json_in_number(result, "wall_us"), 0);
    cell->started = g_strdup(json_in_string(result, "started"));
    cell->release = g_strdup(json_in_string(json_in_object(result, "kernel"), "release"));
}

Cell *cell_read(const char *source, const char *fallback_name)
{
    static const char *const members[] = {"format",  "scenario", "verdict",   "reasons",
                                          "labels",  "kernel",   "scheduler", "reproduce",
                                          "wall_us", "started",  "warnings",  NULL};
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(source, RESULT_FILE, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    CommandsSeen seen = {.stopped.texts = texts};
    JsonIn how = {.only = members,
                  .each = "commands",
                  .visit = see_command,
                  .data = &seen,
                  .skip_arrays = WORDS("cases"),
                  .max_items = MAX_REASONS};
    g_autoptr(JsonObject) result = json_in_file(path, &how, &error);
    if (result && !json_object_has_member(result, "format"))
        return NULL;

    Cell *cell = cell_from_labels(result, fallback_name);
    cell->source = g_strdup(source);
    if (result)
        read_outcome(cell, result, path);
    else
        g_ptr_array_add(cell->reasons, g_strdup(error->message));
    cell->is_damaged = !result_is_readable(result);
    if (cell->is_damaged)
        return cell;
    read_notes(cell, result, &seen.stopped);
    cell->commands.have_subtests = seen.subtests;
    cell->commands.have_figures = seen.figures;
    cell->commands.have_failed = seen.failed;
    return cell;
}

static void move_string(char **to, char **from)
{
    g_free(*to);
    *to = g_steal_pointer(from);
}

void cell_take_outcome(Cell *cell, Cell *found)
{
    move_string(&cell->source, &found->source);
    move_string(&cell->fingerprint, &found->fingerprint);
    move_string(&cell->reproduce, &found->reproduce);
    g_ptr_array_unref(cell->reasons);
    cell->reasons = g_ptr_array_ref(found->reasons);
    move_string(&cell->started, &found->started);
    move_string(&cell->release, &found->release);
    g_ptr_array_unref(cell->notes);
    cell->notes = g_ptr_array_ref(found->notes);
    cell->verdict = found->verdict;
    cell->wall_us = found->wall_us;
    cell->is_damaged = found->is_damaged;
    cell->commands = found->commands;
}

char *cell_test_name(const Cell *cell)
{
    return g_strjoin("/", cell->axes[AXIS_KERNEL],
                     either(cell->scheduler_file, cell->axes[AXIS_SCHEDULER]),
                     cell->axes[AXIS_TOPOLOGY], cell->axes[AXIS_SCENARIO], NULL);
}

gint64 cell_started_s(const Cell *cell)
{
    g_autoptr(GDateTime) time =
        cell->started ? g_date_time_new_from_iso8601(cell->started, NULL) : NULL;
    return time ? g_date_time_to_unix(time) : 0;
}

const char *cell_state(const Cell *cell)
{
    return cell->source ? verdict_name(cell->verdict) : "missing";
}

gboolean cell_is_judged(const Cell *cell)
{
    return cell->verdict == VERDICT_PASS || cell->verdict == VERDICT_FAIL;
}

gboolean cell_is_excused(const Cell *cell)
{
    return cell->allow_failure && cell->source && cell->verdict > VERDICT_PASS;
}

gboolean cell_is_problem(const Cell *cell)
{
    return cell->verdict > VERDICT_PASS && !cell_is_excused(cell);
}

const char *cell_reason(const Cell *cell)
{
    if (!cell->source)
        return "the matrix has this cell, but no result was found for it";
    return cell->reasons->len ? cell->reasons->pdata[0] : "";
}

Verdict cells_verdict(const GPtrArray *cells)
{
    Verdict verdict = VERDICT_SKIP;
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        verdict = MAX(verdict, cell_is_excused(cell) ? VERDICT_PASS : cell->verdict);
    }
    return verdict;
}

char *cells_summary(const GPtrArray *cells)
{
    static const char excused[] = "allowed to fail";
    static const char *const states[] = {"pass", "fail", "broken", "missing", "skip", excused};
    GString *text = g_string_new("");
    for (guint s = 0; s < G_N_ELEMENTS(states); s++) {
        guint count = 0;
        for (guint i = 0; i < cells->len; i++) {
            const Cell *cell = cells->pdata[i];
            count += g_str_equal(cell_is_excused(cell) ? excused : cell_state(cell), states[s]);
        }
        if (count)
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count, states[s]);
    }
    if (!text->len)
        g_string_append(text, "no runs");
    return g_string_free(text, FALSE);
}
