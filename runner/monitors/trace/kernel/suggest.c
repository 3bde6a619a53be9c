#include "runner/base/text.h"
#include "runner/monitors/trace/kernel/private.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SUGGESTIONS 3

char *suggest_names(const char *name, const GPtrArray *names)
{
    const char *best[MAX_SUGGESTIONS + 1] = {NULL};
    guint count = 0, limit = MAX(2, strlen(name) / 4);
    g_autofree guint *distances = g_new(guint, names->len + 1);
    for (guint i = 0; i < names->len; i++) {
        gboolean may_be_near = labs((long)strlen(names->pdata[i]) - (long)strlen(name)) <= limit;
        distances[i] = may_be_near ? text_distance(name, names->pdata[i]) : G_MAXUINT;
    }
    for (guint distance = 0; distance <= limit; distance++)
        for (guint i = 0; i < names->len && count < MAX_SUGGESTIONS; i++)
            if (distances[i] == distance && !g_strv_contains(best, names->pdata[i]))
                best[count++] = names->pdata[i];
    g_autofree char *list = g_strjoinv("\" or \"", (char **)best);
    return count ? g_strdup_printf("; did you mean \"%s\"?", list) : g_strdup("");
}
