#include "runner/results/input/commands.h"

#include <math.h>
#include <string.h>

#include "runner/base/text.h"
#include "runner/results/input/excerpt.h"
#include "runner/results/input/figures.h"

#define MAX_FAILED 20
#define MAX_FIGURES 50

const char *const subtest_outcome_names[SUBTEST_OUTCOME_COUNT] = {
    "pass", "fail", "skip", "known-failure", "unexpected-pass"};

static const char *text_of(JsonObject *object, const char *name)
{
    const char *text = json_in_string(object, name);
    return text ? text : "";
}

typedef struct {
    SubtestVisit visit;
    void *data;
    GHashTable *uses; /* how often each name has come */
} SubtestWalk;

/* An outcome that this coldread does not know is no pass. */
static SubtestOutcome outcome_of(JsonObject *item)
{
    for (SubtestOutcome outcome = 0; outcome < SUBTEST_OUTCOME_COUNT; outcome++)
        if (g_str_equal(text_of(item, "outcome"), subtest_outcome_names[outcome]))
            return outcome;
    return SUBTEST_FAIL;
}

/* The reports have their own words for a directive. */
static const char *remark_of(JsonObject *item)
{
    const char *text = text_of(item, "directive");
    for (const char *const *word = WORDS("SKIP", "TODO", "XFAIL"); *word; word++) {
        size_t length = strlen(*word);
        if (g_ascii_strncasecmp(text, *word, length) == 0 && !g_ascii_isalnum(text[length]))
            return text + length + strspn(text + length, ": ");
    }
    return text;
}

static void visit_cases(JsonObject *command, void *data)
{
    const SubtestWalk *walk = data;
    JsonObject *tests = json_in_object(command, "tests");
    const char *cgroup = text_of(command, "cgroup");
    cgroup = g_str_equal(cgroup, ".") ? "" : cgroup;
    for (guint i = 0; i < json_in_length(tests, "cases"); i++) {
        JsonObject *item = json_in_object_at(tests, "cases", i);
        char *plain = g_strconcat(cgroup, *cgroup ? "/" : "", text_of(command, "name"), "/",
                                  text_of(item, "name"), NULL);
        guint use = GPOINTER_TO_UINT(g_hash_table_lookup(walk->uses, plain)) + 1;
        g_autofree char *name = use > 1 ? g_strdup_printf("%s~%u", plain, use) : g_strdup(plain);
        g_hash_table_insert(walk->uses, plain, GUINT_TO_POINTER(use));
        walk->visit(&(Subtest){.name = name,
                               .outcome = outcome_of(item),
                               .remark = remark_of(item),
                               .diagnostics = text_of(item, "diagnostics")},
                    walk->data);
    }
}

void subtests_of_run(const char *folder, SubtestVisit visit, void *data)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    result_each(folder, "commands", visit_cases,
                &(SubtestWalk){.visit = visit, .data = data, .uses = uses});
}

void subtests_of_cell(const Cell *cell, SubtestVisit visit, void *data)
{
    if (cell->commands.have_subtests)
        subtests_of_run(cell->source, visit, data);
}

static void count_subtest(const Subtest *subtest, void *counts)
{
    ((guint *)counts)[subtest->outcome]++;
}

guint subtests_count(const Cell *cell, guint counts[SUBTEST_OUTCOME_COUNT])
{
    guint own[SUBTEST_OUTCOME_COUNT] = {0}, total = 0;
    subtests_of_cell(cell, count_subtest, own);
    for (SubtestOutcome outcome = 0; outcome < SUBTEST_OUTCOME_COUNT; outcome++) {
        counts[outcome] += own[outcome];
        total += own[outcome];
    }
    return total;
}

char *subtests_summary(const guint counts[SUBTEST_OUTCOME_COUNT])
{
    GString *text = g_string_new("");
    for (SubtestOutcome outcome = 0; outcome < SUBTEST_OUTCOME_COUNT; outcome++)
        if (counts[outcome])
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", counts[outcome],
                                   subtest_outcome_names[outcome]);
    return g_string_free(text, FALSE);
}

typedef struct {
    const char *folder;
    gsize max_bytes;
    GPtrArray *failed;
    guint more;
} FailedWalk;

static void failed_command_free(FailedCommand *command)
{
    g_free(command->title);
    g_free(command->output);
    g_free(command);
}

static void add_failed(GPtrArray *failed, FailedCommand command)
{
    g_ptr_array_add(failed, g_memdup2(&command, sizeof command));
}

/* A result cannot have a file from outside its folder put in a report. */
static void append_stream(GString *output, const FailedWalk *walk, const char *file,
                          const char *heading)
{
    g_autofree char *steps = g_strconcat("/", file, "/", NULL);
    g_autofree char *text = *file && !strstr(steps, "/../")
                                ? excerpt_file(walk->folder, file, KEEP_END, walk->max_bytes)
                                : NULL;
    if (text && *text)
        g_string_append_printf(output, "%s%s%s", output->len ? heading : "", text,
                               g_str_has_suffix(text, "\n") ? "" : "\n");
}

static void add_if_failed(JsonObject *command, void *data)
{
    FailedWalk *walk = data;
    if (!json_in_bool(command, "failed"))
        return;
    if (walk->failed->len == MAX_FAILED) {
        walk->more++;
        return;
    }
    g_autofree char *name = command_describe(command);
    double status = json_in_number(command, "status");
    char *title = isnan(status) ? g_strconcat(name, " never ended", NULL)
                  : json_in_bool(command, "stopped")
                      ? g_strconcat(name, " had to be stopped", NULL)
                      : g_strdup_printf("%s exited with status %.0f", name, status);
    GString *output = g_string_new("");
    append_stream(output, walk, text_of(command, "stdout"), "");
    append_stream(output, walk, text_of(command, "stderr"), "[standard error]\n");
    add_failed(walk->failed,
               (FailedCommand){.title = title, .output = g_string_free(output, FALSE)});
}

GPtrArray *commands_failed(const Cell *cell, gsize max_bytes)
{
    FailedWalk walk = {.folder = cell->source,
                       .max_bytes = max_bytes,
                       .failed =
                           g_ptr_array_new_with_free_func((GDestroyNotify)failed_command_free)};
    if (cell->commands.have_failed)
        result_each(cell->source, "commands", add_if_failed, &walk);
    if (walk.more)
        add_failed(walk.failed,
                   (FailedCommand){.title = g_strdup_printf(
                                       "%u more commands failed: see result.json", walk.more),
                                   .output = g_strdup("")});
    return walk.failed;
}

char *commands_failed_text(const Cell *cell, gsize max_bytes)
{
    g_autoptr(GPtrArray) failed = commands_failed(cell, max_bytes);
    GString *text = g_string_new("");
    for (guint i = 0; i < failed->len; i++) {
        const FailedCommand *command = failed->pdata[i];
        g_string_append_printf(text, "%s%s\n%s", command->title, *command->output ? ":" : "",
                               command->output);
    }
    return g_string_free(text, FALSE);
}

static void add_figure(const Figure *figure, void *data)
{
    GPtrArray *lines = data;
    if (!figure_is_commands(figure) || figure->phase || lines->len > MAX_FIGURES)
        return;
    g_autofree char *value =
        isnan(figure->value) ? g_strdup("absent") : figure_text(figure->value, figure->unit);
    gboolean has_cgroup = !g_str_equal(figure->cgroup, MACHINE_PATH);
    g_ptr_array_add(lines,
                    lines->len == MAX_FIGURES
                        ? g_strdup("more figures are in metrics.csv")
                        : g_strdup_printf("%s%s%s: %s", figure->metric, has_cgroup ? " of " : "",
                                          has_cgroup ? figure->cgroup : "", value));
}

char **commands_figures(const Cell *cell)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autoptr(JsonObject) head =
        cell->commands.have_figures ? result_read_head(cell->source) : NULL;
    if (head)
        figures_of_run(head, cell->source, add_figure, lines);
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}
