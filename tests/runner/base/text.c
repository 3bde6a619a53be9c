#include "runner/base/text.h"
#include "tests/support/process.h"

TEST(guest_text_cannot_drive_a_terminal)
{
    ck_assert_str_eq(test_keep(text_safe("a\033[2J\r\n\xff\xc2\x9b é")),
                     "a\\x1b[2J\\x0d\\x0a\\xff\\u009b é");
    ck_assert_str_eq(test_keep(text_safe_lines("a\n\tb\a")), "a\n\tb\\x07");
    ck_assert_str_eq(test_keep(text_file_name("../a b/..")), "a-b-..");
    ck_assert_str_eq(test_keep(text_file_name("..")), "unnamed");
}

TEST(a_command_line_survives_the_shell)
{
    const char *argv[] = {"printf", "[%s]", "a b", "it's", "", "$HOME;`x`", NULL};
    ck_assert_str_eq(run_shell("%s", (char *)test_keep(text_command_line(argv)))->out,
                     "[a b][it's][][$HOME;`x`]");
}
