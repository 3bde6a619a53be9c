#include "runner/matrix/fingerprint.h"

#include <string.h>

#include "runner/build_info.h"
#include "runner/util/files.h"

#define DIGITS 16

static void add_text(GChecksum *sum, const char *text)
{
    text = text ? text : "";
    g_checksum_update(sum, (const guchar *)text, strlen(text) + 1);
}

static void add_texts(GChecksum *sum, char **texts)
{
    for (; texts && *texts; texts++)
        add_text(sum, *texts);
}

/* By contents, since a CI job's checkout has new times, and perhaps a new path. */
static void add_file(GChecksum *sum, const char *path)
{
    if (!path || !g_path_is_absolute(path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(FILE) file = fopen(path, "re");
    guchar chunk[65536];
    for (size_t length; file && (length = fread(chunk, 1, sizeof chunk, file));)
        g_checksum_update(sum, chunk, length);
}

static char *finish(GChecksum *sum)
{
    return g_strndup(g_checksum_get_string(sum), DIGITS);
}

/* @word is a path, from @folder if there is one, or else the name of a program in PATH. */
static void add_program(GChecksum *sum, const char *word, const char *folder)
{
    g_autofree char *path = folder ? g_canonicalize_filename(word, folder) : NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_free(path);
        path = g_path_is_absolute(word) ? g_strdup(word) : g_find_program_in_path(word);
    }
    add_file(sum, path);
}

static void add_scheduler(GChecksum *sum, const SchedulerSpec *spec, const char *folder)
{
    if (spec)
        add_program(sum,
                    spec->argv     ? spec->argv[0]
                    : spec->object ? spec->object
                                   : spec->name,
                    folder);
}

char *fingerprint_scenario(const Scenario *scenario)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) swapped_in = g_hash_table_new(NULL, NULL);
    add_text(sum, scenario->source);
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work->argv && g_hash_table_add(programs, (char *)work->argv[0]))
            add_program(sum, work->argv[0], NULL);
    }
    for (guint i = 0; i < scenario->includes->len; i++)
        add_file(sum, g_array_index(scenario->includes, Include, i).host_path);
    add_scheduler(sum, scenario->scheduler, scenario->folder);
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_SCHEDULER_SWAP &&
            g_hash_table_add(swapped_in, (void *)step->scheduler))
            add_scheduler(sum, step->scheduler, scenario->folder);
    }
    if (scenario->trace && scenario->trace->kind == YAML_SCALAR) {
        g_autofree char *policy = g_canonicalize_filename(scenario->trace->text, scenario->folder);
        add_file(sum, policy);
    }
    return finish(sum);
}

char *fingerprint_scheduler(const Choice *scheduler)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *here = g_get_current_dir();
    if (!scheduler->value || !g_path_is_absolute(scheduler->value))
        add_text(sum, scheduler->value);
    if (scheduler->value)
        add_program(sum, scheduler->value, here);
    add_texts(sum, scheduler->args);
    return finish(sum);
}

char *fingerprint_cell(const Matrix *matrix, const Cell *cell, const char *kernel,
                       const char *scheduler)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    add_text(sum, COLDREAD_VERSION);
    add_text(sum, kernel);
    add_text(sum, scheduler);
    add_text(sum, matrix_choice(matrix, cell, AXIS_TOPOLOGY)->value);
    add_text(sum, matrix_demand(matrix, cell)->digest);
    add_texts(sum, matrix->options);
    return finish(sum);
}
