/* Takes apart the argument of a command. */
#include "host/base/suggest.h"
#include "runner/commands/debug/verbs/commands.h"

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
