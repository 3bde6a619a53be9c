#include "tests/docs/page.h"

#define FENCED_BLOCK "^ *```.*\\n(?s:.*?)^ *```$"
#define INDENTED_BLOCK "(?<=\\n\\n)(?: {4}.*\\n)+"
#define INLINE_CODE "`([^`]+)`"

GPtrArray *page_find_all(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = test_keep(g_ptr_array_new());

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, g_regex_get_capture_count(regex) > 0));
    return found;
}

char *page_replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    return test_keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

static void add_code(Page *page, const char *language, const char *text)
{
    const PageCode code = {.language = language, .text = text};
    g_array_append_val(page->code, code);
}

/* A heading that comes again gets -1, -2 and so on. */
static void add_anchor(Page *page, const char *heading)
{
    g_autofree char *lower = g_utf8_strdown(heading, -1);
    char *first = g_strdelimit(page_replace("[^\\w -]", lower, ""), " ", '-');
    char *anchor = first;

    for (guint n = 1; g_ptr_array_find_with_equal_func(page->anchors, anchor, g_str_equal, NULL);
         n++)
        anchor = test_format("%s-%u", first, n);
    g_ptr_array_add(page->anchors, anchor);
}

const Page *page_read(const char *path)
{
    Page *page = test_keep(g_new(Page, 1));
    *page = (Page){.path = test_format("%s", path),
                   .code = g_array_new(FALSE, FALSE, sizeof(PageCode)),
                   .anchors = g_ptr_array_new()};
    const char *text = test_read(path);

    const GPtrArray *found = page_find_all(FENCED_BLOCK, text);
    for (guint i = 0; i < found->len; i++)
        add_code(page, page_find_all("```(\\w*)", found->pdata[i])->pdata[0],
                 page_replace("^ *```.*\\n?", found->pdata[i], ""));
    text = page_replace(FENCED_BLOCK, text, "");

    found = page_find_all(INDENTED_BLOCK, text);
    for (guint i = 0; i < found->len; i++)
        add_code(page, "", found->pdata[i]);

    found = page_find_all(INLINE_CODE, text);
    for (guint i = 0; i < found->len; i++)
        add_code(page, "", page_replace("\\s+", found->pdata[i], " "));

    found = page_find_all("^#+ (.*)", text);
    for (guint i = 0; i < found->len; i++)
        add_anchor(page, found->pdata[i]);

    page->links = page_find_all("\\]\\(([^)]*)\\)", page_replace(INLINE_CODE, text, "code"));
    return page;
}
