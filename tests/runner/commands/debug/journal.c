#include "runner/commands/debug/journal.h"

#include "tests/support/test.h"

/* A moment each 10 ns, whose fingerprints are the letters of @prints. */
static GArray *moments(const char *prints)
{
    GArray *all = test_keep(g_array_new(FALSE, FALSE, sizeof(VmMoment)));
    for (guint64 i = 0; prints[i]; i++) {
        VmMoment moment = {.guest_ns = 10 * (i + 1), .fingerprint = (guint8)prints[i]};
        g_array_append_val(all, moment);
    }
    return all;
}

static gboolean pass_is_same(Journal *journal, const char *prints, Divergence *found)
{
    journal_rewind(journal);
    return journal_compare(journal, moments(prints), found);
}

TEST(says_when_a_pass_differs_from_an_earlier_one)
{
    g_autoptr(Journal) journal = journal_new(NULL);
    Divergence found;
    ck_assert(pass_is_same(journal, "abcd", &found) && pass_is_same(journal, "ab", &found));
    ck_assert(!journal_compare(journal, moments("abXY"), &found));
    ck_assert(found.same_ns == 20 && found.different_ns == 30 && !found.from_recorded);
    ck_assert(pass_is_same(journal, "abXYZ", &found));
}

TEST(says_when_a_pass_differs_from_the_recorded_run)
{
    g_autoptr(Journal) journal = journal_new(moments("abc"));
    Divergence found;
    ck_assert(!pass_is_same(journal, "aXY", &found));
    ck_assert(found.same_ns == 10 && found.different_ns == 20 && found.from_recorded);
}

TEST(an_action_changes_what_follows_until_it_is_forgotten)
{
    g_autoptr(Journal) journal = journal_new(moments("abcd"));
    Divergence found;
    ck_assert(pass_is_same(journal, "abcd", &found) && pass_is_same(journal, "ab", &found));
    journal_add(journal, "shell true", 1, (VmMoment){.guest_ns = 25});
    ck_assert(journal_compare(journal, moments("abXY"), &found));
    ck_assert_int_eq(journal_forget_rest(journal), 0);

    ck_assert(pass_is_same(journal, "a", &found));
    ck_assert_str_eq(journal_peek(journal)->line, "shell true");
    ck_assert_int_eq(journal_forget_rest(journal), 1);
    ck_assert(journal_compare(journal, moments("abc"), &found));
    ck_assert(!journal_compare(journal, moments("abcY"), &found) && found.from_recorded);
}

TEST(refuses_a_way_that_cannot_be_repeated)
{
    g_autoptr(Journal) journal = journal_new(NULL);
    journal_add(journal, "reload", 1000, (VmMoment){0});
    journal_note_file(journal, test_write("mine.bpf.o", "old"), 1000);
    journal_add(journal, "shell sleep 9", 2000, (VmMoment){0})->obstacle = "it was interrupted";
    ck_assert(journal_check_way(journal, 2000, NULL));

    g_autoptr(GError) interrupted = NULL, changed = NULL;
    ck_assert(!journal_check_way(journal, 2100, &interrupted));
    assert_contains(interrupted->message, "because it was interrupted; go to 0.0020s or earlier");
    test_write("mine.bpf.o", "new");
    ck_assert(journal_check_way(journal, 1000, NULL) &&
              !journal_check_way(journal, 1100, &changed));
    assert_contains(changed->message, "mine.bpf.o has changed");
}
