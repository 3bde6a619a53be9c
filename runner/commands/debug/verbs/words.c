#include "runner/commands/debug/verbs/words.h"

#include "host/base/suggest.h"

char *take_word(const char **text)
{
    const char *start = *text + strspn(*text, " \t");
    const char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    const char *end = closing ? closing + 1 : start + strcspn(start, " \t");
    *text = end + strspn(end, " \t");
    return closing ? g_strndup(start + 1, closing - start - 1) : g_strndup(start, end - start);
}

char *unquote(const char *text)
{
    const char *rest = text;
    g_autofree char *word = take_word(&rest);
    return g_strdup(*rest ? text : word);
}

gboolean fail_unknown(GError **error, const char *kind, const char *word, GPtrArray *known)
{
    g_ptr_array_add(known, NULL);
    g_autofree char *hint = suggest(word, (const char *const *)known->pdata, NULL);
    return runner_fail(error, RUNNER_ERROR_USAGE, "there is no %s \"%s\"%s", kind, word, hint);
}

Subject *find_subject(const Ledger *ledger, const char *path, GError **error)
{
    Subject *subject = path ? ledger_find_path(ledger, path) : NULL;
    if (subject || !path || g_str_equal(path, "system"))
        return subject ? subject : ledger->machine;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; error && i < ledger->live->len; i++)
        g_ptr_array_add(paths, ((Subject *)ledger->live->pdata[i])->path);
    fail_unknown(error, "cgroup", path, paths);
    return NULL;
}
