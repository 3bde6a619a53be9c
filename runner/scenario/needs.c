#include "runner/scenario/needs.h"

#include "host/base/suggest.h"
#include "runner/base/error.h"

/* docs/schedulers.md says what each promises. */
const char *const need_names[NEED_COUNT + 1] = {
    [NEED_CGROUP_WEIGHT] = "cgroup-weight",
    [NEED_CGROUP_MAX] = "cgroup-max",
    [NEED_NICE] = "nice",
    [NEED_PINNED_SHARES] = "pinned-shares",
    [NEED_LOW_LATENCY] = "low-latency",
};

const char *const need_operations[NEED_COUNT] = {
    [NEED_CGROUP_WEIGHT] = "cgroup_set_weight",
    [NEED_CGROUP_MAX] = "cgroup_set_bandwidth",
    [NEED_NICE] = "set_weight",
};

static gboolean refuse(const char *word, GError **error)
{
    g_autofree char *names = g_strjoinv(", ", (char **)need_names);
    g_autofree char *choice = g_strdup_printf("write none, all, or a list of %s", names);
    g_autofree char *hint = suggest(word, need_names, choice);
    return runner_fail(error, RUNNER_ERROR_USAGE, "unknown policy \"%.80s\"%s", word, hint);
}

gboolean needs_parse(const char *text, NeedSet *needs, GError **error)
{
    *needs = g_str_equal(text, "all") ? (1U << NEED_COUNT) - 1 : 0;
    if (*needs || g_str_equal(text, "none"))
        return TRUE;
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        Need need = 0;
        while (need < NEED_COUNT && !g_str_equal(need_names[need], g_strstrip(*word)))
            need++;
        if (need == NEED_COUNT)
            return refuse(*word, error);
        *needs |= 1U << need;
    }
    return *needs || refuse(text, error);
}

char *needs_text(NeedSet needs)
{
    GString *text = g_string_new(needs ? NULL : "none");
    for (Need need = 0; need < NEED_COUNT; need++)
        if (needs >> need & 1)
            g_string_append_printf(text, "%s%s", text->len ? "," : "", need_names[need]);
    return g_string_free(text, FALSE);
}
