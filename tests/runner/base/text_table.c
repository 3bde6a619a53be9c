#include "runner/base/text_table.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <unistd.h>

static const char *text_of(const TextTable *table)
{
    g_autoptr(GString) text = g_string_new("");
    table_append(table, text);
    return test_format("%s", text->str);
}

TEST(fixed_columns_are_those_of_printf)
{
    g_autoptr(TextTable) table = table_new("  %4s  %-6s p50 %s");
    table_row(table, STYLE_PLAIN, "pid", "name", "x", NULL);
    table_row(table, STYLE_PLAIN, table_format(table, "%d", 123456), "a long name", "y", NULL);
    table_row(table, STYLE_PLAIN, "1", "ends", NULL);

    ck_assert_str_eq(text_of(table), "   pid  name   p50 x\n"
                                     "  123456  a long name p50 y\n"
                                     "     1  ends\n");
}

TEST(a_column_fits_what_the_terminal_will_show)
{
    g_autoptr(TextTable) table = table_new("%-*s|%*s");
    table_row(table, STYLE_PLAIN, "\u65e5\u672c", "1", NULL);
    table_row(table, STYLE_PLAIN, "e\u0301", NULL);
    table_cell(table, STYLE_BAD, "%d", 100);
    table_row(table, STYLE_PLAIN, "a\033", "", NULL);
    table_row(table, STYLE_PLAIN, "a remark widens nothing", NULL);

    ck_assert_str_eq(text_of(table), "\u65e5\u672c |  1\n"
                                     "e\u0301    |100\n"
                                     "a\\x1b|   \n"
                                     "a remark widens nothing\n");
}

TEST(a_width_stays_within_its_limits)
{
    g_autoptr(TextTable) table = table_new("%-*s|%-*s|%s");
    table_limit_width(table, 0, 3, 5);
    table_limit_width(table, 1, 3, 5);
    table_row(table, STYLE_PLAIN, "a", "b", "c", NULL);
    table_row(table, STYLE_PLAIN, "a", "too wide", "c", NULL);

    ck_assert_str_eq(text_of(table), "a  |b    |c\na  |too wide|c\n");
}

TEST(each_page_repeats_the_first_column)
{
    g_autoptr(TextTable) table = table_new("%-*s %-*s %-*s %-*s %-*s");
    table_row(table, STYLE_BOLD, "row", "one", "two", "wider than a page", "four", NULL);
    table_row(table, STYLE_PLAIN, "r", "1", "2", "3", "4", NULL);
    FILE *stream = fopen("out", "w");
    table_print_pages(table, 11, stream);
    fclose(stream);

    ck_assert_str_eq(test_read("out"), "row one two\nr   1   2\n\n"
                                       "row wider than a page\nr   3\n\n"
                                       "row four\nr   4\n\n");
}

TEST(styles_reach_a_terminal_and_take_no_room)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(master >= 0 && unlockpt(master) == 0);
    FILE *terminal = fdopen(open(ptsname(master), O_WRONLY | O_NOCTTY), "w");
    g_setenv("TERM", "xterm", TRUE);
    g_unsetenv("NO_COLOR");
    g_autoptr(TextTable) table = table_new("%-4s|%s");
    table_row(table, STYLE_BAD, "no", NULL);
    table_cell(table, STYLE_PLAIN, "why");
    table_print(table, terminal);
    fclose(terminal);

    char shown[64] = "";
    for (char *end = shown; end < shown + sizeof shown - 1 && read(master, end, 1) == 1;)
        end++;
    close(master);
    ck_assert_str_eq(shown, "\033[31mno\033[0m  |why\r\n");
}
