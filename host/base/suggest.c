#include "host/base/suggest.h"

#include <stdlib.h>

#define DISTANCE_MAX_LENGTH 128
#define MAX_SUGGESTIONS 3

static gboolean same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

guint suggest_distance(const char *a, const char *b)
{
    guint a_length = strnlen(a, DISTANCE_MAX_LENGTH), b_length = strnlen(b, DISTANCE_MAX_LENGTH);
    guint rows[3][DISTANCE_MAX_LENGTH + 1] = {0};
    for (guint j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (guint i = 1; i <= a_length; i++) {
        guint *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (guint j = 1; j <= b_length; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *suggest_nearest(const char *word, const char *const *candidates)
{
    const char *best = NULL;
    guint best_distance = MAX(1, (strlen(word) + 1) / 3) + 1;
    for (const char *const *candidate = candidates; *candidate; candidate++) {
        guint distance = suggest_distance(word, *candidate);
        if (distance < best_distance) {
            best = *candidate;
            best_distance = distance;
        }
    }
    for (const char *const *candidate = candidates; !best && *candidate; candidate++) {
        if (strlen(word) >= 3 && strlen(*candidate) >= 3 &&
            (g_str_has_prefix(*candidate, word) || g_str_has_prefix(word, *candidate)))
            best = *candidate;
    }
    return best;
}

static char *did_you_mean(const char *const *names)
{
    g_autofree char *list = g_strjoinv("\" or \"", (char **)names);
    return g_strdup_printf("; did you mean \"%s\"?", list);
}

char *suggest(const char *word, const char *const *candidates, const char *otherwise)
{
    const char *nearest = suggest_nearest(word, candidates);
    if (nearest)
        return did_you_mean((const char *const[]){nearest, NULL});
    return otherwise ? g_strconcat("; ", otherwise, NULL) : g_strdup("");
}

char *suggest_several(const char *name, const GPtrArray *names)
{
    const char *best[MAX_SUGGESTIONS + 1] = {NULL};
    guint count = 0, limit = MAX(2, strlen(name) / 4);
    g_autofree guint *distances = g_new(guint, names->len + 1);
    for (guint i = 0; i < names->len; i++) {
        gboolean may_be_near = labs((long)strlen(names->pdata[i]) - (long)strlen(name)) <= limit;
        distances[i] = may_be_near ? suggest_distance(name, names->pdata[i]) : G_MAXUINT;
    }
    for (guint distance = 0; distance <= limit; distance++)
        for (guint i = 0; i < names->len && count < MAX_SUGGESTIONS; i++)
            if (distances[i] == distance && !g_strv_contains(best, names->pdata[i]))
                best[count++] = names->pdata[i];
    return count ? did_you_mean(best) : g_strdup("");
}
