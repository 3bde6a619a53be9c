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

char *fingerprint_scenario(const Scenario *scenario)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    add_text(sum, scenario->source);
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work->argv && g_hash_table_add(programs, (char *)work->argv[0]))
            add_file(sum, work->argv[0]);
    }
    for (guint i = 0; i < scenario->includes->len; i++)
        add_file(sum, g_array_index(scenario->includes, Include, i).host_path);
    const SchedulerSpec *scheduler = scenario->scheduler;
    if (scheduler)
        add_file(sum, scheduler->argv ? scheduler->argv[0] : scheduler->object);
    return finish(sum);
}

char *fingerprint_scheduler(const Choice *scheduler)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    if (scheduler->value && g_path_is_absolute(scheduler->value))
        add_file(sum, scheduler->value);
    else
        add_text(sum, scheduler->value);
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
