/* What a command in the guest prints. */
#include "runner/run/parse/figure.h"
#include "runner/run/parse/tap.h"
#include "tests/fuzz/targets.h"

#include <math.h>

/* The first byte chooses the mode, the exit code and the size of the pieces. */
void fuzz_tap(const guint8 *data, size_t size)
{
    static const int statuses[] = {0, 1, KSELFTEST_SKIP_STATUS, TAP_UNFINISHED};
    if (size == 0)
        return;
    g_autoptr(TapReader) reader = tap_reader_new("fuzz", data[0] & 1);
    for (size_t at = 1, piece = 1 + (data[0] >> 3); at < size; at += piece)
        tap_reader_feed(reader, (const char *)data + at, MIN(piece, size - at));
    g_autoptr(TestResults) results = tap_reader_finish(reader, statuses[data[0] >> 1 & 3]);

    g_assert(results->cases->len || results->problems->len);
    test_results_expect_failure(results, "*/a?", "why");
    for (guint i = 0; i < results->cases->len; i++) {
        g_autofree char *name = test_case_name(results->cases->pdata[i]);
        g_assert(g_utf8_validate(name, -1, NULL));
        g_assert(((const TestCase *)results->cases->pdata[i])->path->len > 0);
    }
}

void fuzz_figure(const guint8 *data, size_t size)
{
    g_autoptr(GRegex) regex = g_regex_new("^a=(\\S*)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    const FigureSpec specs[] = {
        {.json_path = (const char *[]){"a", "*", "0", NULL}, .source = "a.*.0", .scale = 1},
        {.regex = regex, .source = "a", .scale = 1e6},
    };
    for (guint i = 0; i < G_N_ELEMENTS(specs); i++) {
        g_autofree char *why = NULL;
        double value = figure_find(&specs[i], (const char *)data, size, &why);
        g_assert(why ? isnan(value) : isfinite(value));
    }
}
