#include "runner/machine/console.h"
#include "tests/support/test.h"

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
    g_autoptr(Console) roomy = console_new(NULL);
    g_autoptr(Console) full = console_new(NULL);
    console_set_log(roomy, fopen("log", "we"));
    console_set_log(full, fopen("/dev/full", "we"));
    console_feed(roomy, "one\n", strlen("one\n"));
    console_feed(full, "one\n", strlen("one\n"));
    g_autoptr(GError) error = NULL;
    ck_assert(console_check_log(roomy, NULL));
    ck_assert(!console_check_log(full, &error));
    assert_contains(error->message, "the disk is full");
}
