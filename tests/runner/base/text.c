#include "runner/base/text.h"

#include "host/base/files.h"
#include "host/base/suggest.h"
#include "runner/base/json/writer.h"
#include "runner/machine/console.h"
#include "tests/support/process.h"

#include <math.h>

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

TEST(slips_get_a_suggestion_and_nonsense_none)
{
    const char *words[] = {"duration", "cgroups", "steps", NULL};
    ck_assert_str_eq(suggest_nearest("duartion", words), "duration");
    ck_assert_str_eq(suggest_nearest("Cgroup", words), "cgroups");
    ck_assert_ptr_null(suggest_nearest("banana", words));
}

TEST(any_text_comes_back_from_json)
{
    GString *text = g_string_new("é\"\\");
    for (char c = 1; c < 127; c++)
        g_string_append_c(text, c);
    const char *original = test_keep(g_string_free(text, FALSE));
    g_autoptr(AtomicFile) file = atomic_file_new("out.json", NULL);
    g_autoptr(JsonOut) out = json_out_new(file->stream, 1);
    json_out_object(out, NULL);
    json_out_string(out, "text", original);
    json_out_string(out, "broken", "a\xff");
    json_out_number(out, "nan", NAN);
    json_out_int(out, "least", G_MININT64 + 1);
    json_out_end(out);
    ck_assert(!g_file_test("out.json", G_FILE_TEST_EXISTS));
    ck_assert(atomic_file_commit(file, NULL));

    JsonNode *root = json_load("out.json");
    ck_assert_str_eq(json_text(root, "text"), original);
    ck_assert_str_eq(json_text(root, "broken"), "a\xef\xbf\xbd");
    ck_assert(json_is_null(root, "nan"));
    ck_assert_int_eq(json_node_get_int(json_find(root, "least")), G_MININT64 + 1);
    assert_lacks(test_read("out.json"), "\033");
}

TEST(the_console_finds_a_panic_that_arrives_in_pieces)
{
    g_autoptr(Console) console = console_new(NULL);
    const char text[] = "one\r\ntwo\r\n[ 1.0] Kernel panic - not syncing: boom\r\nlast";
    for (size_t i = 0; i < strlen(text); i++)
        console_feed(console, text + i, 1);
    ck_assert_str_eq(console_panic(console), "Kernel panic - not syncing: boom");
    ck_assert(!console_panic_is_complete(console));
    ck_assert_str_eq(test_keep(console_tail(console, 2)),
                     "[ 1.0] Kernel panic - not syncing: boom\nlast\n");
}

TEST(the_console_says_when_its_log_did_not_fit)
{
    g_autoptr(Console) roomy = console_new(fopen("log", "we"));
    g_autoptr(Console) full = console_new(fopen("/dev/full", "we"));
    console_feed(roomy, "one\n", strlen("one\n"));
    console_feed(full, "one\n", strlen("one\n"));
    g_autoptr(GError) error = NULL;
    ck_assert(console_check_log(roomy, NULL));
    ck_assert(!console_check_log(full, &error));
    assert_contains(error->message, "the disk is full");
}
