#include "runner/hunt/generate/coverage.h"

#define REFUSALS_TO_GIVE_UP 8

typedef struct {
    gint64 features; /* first, as the key */
    guint scenarios, refusals;
} Pair;

struct Coverage {
    GHashTable *pairs;
    guint occurred;
};

Coverage *coverage_new(void)
{
    Coverage *coverage = g_new0(Coverage, 1);
    coverage->pairs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    g_hash_table_unref(coverage->pairs);
    g_free(coverage);
}

GArray *features_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(GQuark));
}

void features_add(GArray *features, GQuark feature)
{
    for (guint i = 0; i < features->len; i++)
        if (g_array_index(features, GQuark, i) == feature)
            return;
    g_array_append_val(features, feature);
}

/* The pair's place in a triangle, which spreads well over a hash table. */
static gint64 key_of(GQuark feature, GQuark other)
{
    gint64 row = MAX(feature, other);
    return row * (row + 1) / 2 + MIN(feature, other);
}

static Pair pair_get(const Coverage *coverage, GQuark feature, GQuark other)
{
    Pair blank = {.features = key_of(feature, other)};
    const Pair *pair = g_hash_table_lookup(coverage->pairs, &blank);
    return pair ? *pair : blank;
}

static void pair_put(Coverage *coverage, Pair pair)
{
    g_hash_table_add(coverage->pairs, g_memdup2(&pair, sizeof pair));
}

void coverage_add(Coverage *coverage, const GArray *features)
{
    for (guint i = 0; i < features->len; i++) {
        for (guint j = 0; j <= i; j++) {
            Pair pair = pair_get(coverage, g_array_index(features, GQuark, i),
                                 g_array_index(features, GQuark, j));
            coverage->occurred += pair.scenarios++ == 0 && i != j;
            pair_put(coverage, pair);
        }
    }
}

void coverage_refuse(Coverage *coverage, GQuark feature, const GArray *others)
{
    for (guint i = 0; i < others->len; i++) {
        Pair pair = pair_get(coverage, feature, g_array_index(others, GQuark, i));
        pair.refusals++;
        pair_put(coverage, pair);
    }
}

double coverage_novelty(const Coverage *coverage, GQuark feature, const GArray *others)
{
    guint fresh = coverage_count(coverage, feature, feature) == 0;
    for (guint i = 0; i < others->len; i++) {
        Pair pair = pair_get(coverage, feature, g_array_index(others, GQuark, i));
        fresh += pair.scenarios == 0 && pair.refusals < REFUSALS_TO_GIVE_UP;
    }
    return (double)fresh / (others->len + 1);
}

guint coverage_count(const Coverage *coverage, GQuark feature, GQuark other)
{
    return pair_get(coverage, feature, other).scenarios;
}

guint coverage_pairs(const Coverage *coverage)
{
    return coverage->occurred;
}
