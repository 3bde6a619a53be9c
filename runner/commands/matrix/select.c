#include "runner/commands/matrix/select.h"

static gboolean name_matches(const char *name, const char *word, gboolean exact)
{
    g_autofree char *anywhere = exact ? NULL : g_strconcat("*", word, "*", NULL);
    return exact ? g_str_equal(word, name) : g_pattern_match_simple(anywhere, name);
}

static GPtrArray *keep(const GPtrArray *cells, const char *const *words, gboolean exact)
{
    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++) {
        gboolean wanted = !words;
        for (const char *const *word = words; !wanted && *word; word++)
            wanted = name_matches(((Cell *)cells->pdata[i])->name, *word, exact);
        if (wanted)
            g_ptr_array_add(kept, cells->pdata[i]);
    }
    return kept;
}

/* A word that picks nothing is a slip, and would otherwise pass for a green run. */
static GPtrArray *keep_checked(const GPtrArray *cells, const char *const *words, gboolean exact,
                               GError **error)
{
    for (const char *const *word = words; word && *word; word++) {
        g_autoptr(GPtrArray) picked = keep(cells, (const char *const[]){*word, NULL}, exact);
        if (picked->len == 0) {
            g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                        "no cell matches \"%s\"; --list shows their names, such as %s", *word,
                        ((Cell *)cells->pdata[0])->name);
            return NULL;
        }
    }
    return keep(cells, words, exact);
}

GPtrArray *select_matching(const GPtrArray *cells, const char *const *patterns, GError **error)
{
    return keep_checked(cells, patterns, FALSE, error);
}

GPtrArray *select_named(const GPtrArray *cells, const char *const *names, GError **error)
{
    return keep_checked(cells, names, TRUE, error);
}

static int longest_first(const void *a, const void *b, void *matrix)
{
    const Demand *first = matrix_demand(matrix, *(Cell *const *)a);
    const Demand *second = matrix_demand(matrix, *(Cell *const *)b);
    if (first->duration_us != second->duration_us)
        return first->duration_us > second->duration_us ? -1 : 1;
    if (first->cpus != second->cpus)
        return first->cpus > second->cpus ? -1 : 1;
    return g_strcmp0((*(Cell *const *)a)->name, (*(Cell *const *)b)->name);
}

gboolean select_parse_shard(const char *shard, guint *index, guint *count, GError **error)
{
    guint64 part, parts;
    g_auto(GStrv) words = g_strsplit(shard, "/", 2);
    if (g_strv_length(words) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(words[1]), 10, 1, G_MAXUINT, &parts, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(words[0]), 10, 1, parts, &part, NULL))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--shard takes I/N with I from 1 to N, such as 2/4, not \"%s\"", shard);
    *index = part;
    *count = parts;
    return TRUE;
}

GPtrArray *select_shard(const Matrix *matrix, const GPtrArray *cells, const char *shard,
                        GError **error)
{
    guint index, count;
    if (!select_parse_shard(shard, &index, &count, error))
        return NULL;
    g_autoptr(GPtrArray) sorted = keep(cells, NULL, FALSE);
    g_ptr_array_sort_with_data(sorted, longest_first, (void *)matrix);

    /* Dealt back and forth, so that the first shard does not get the longest of every round. */
    g_autoptr(GHashTable) dealt = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sorted->len; i++) {
        gboolean backwards = i / count % 2;
        guint64 turn = i % count;
        if ((backwards ? count - turn : turn + 1) == index)
            g_hash_table_add(dealt, sorted->pdata[i]);
    }

    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++)
        if (g_hash_table_contains(dealt, cells->pdata[i]))
            g_ptr_array_add(kept, cells->pdata[i]);
    return kept;
}
