#include "tests/vm/debug/converse.h"

JsonNode *converse(const char *arguments, const char *script, int status)
{
    test_write("script", script);
    assert_status(
        run_shell("\"$COLDREAD\" %s --json <script >out; s=$?; grep '\"error\":' out >&2; exit $s",
                  arguments),
        status);
    return json_load_lines("out");
}

char *writer_symbols(JsonNode *replies, guint index)
{
    GString *symbols = g_string_new(NULL);
    for (guint i = 0; i < json_length(replies, "[%u] result writer frames", index); i++)
        if (!json_is_null(replies, "[%u] result writer frames[%u] symbol", index, i))
            g_string_append_printf(
                symbols, "%s\n",
                json_text(replies, "[%u] result writer frames[%u] symbol", index, i));
    return test_keep(g_string_free(symbols, FALSE));
}
