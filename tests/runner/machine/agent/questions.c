#include "runner/machine/agent/questions.h"
#include "tests/runner/machine/agent/fake_guest.h"

#define ANSWER_BYTES (8 << 20)

static void answer_at_length(G_GNUC_UNUSED QuestionKind kind, G_GNUC_UNUSED const char *name,
                             WireQueue *answer, void *count)
{
    g_autofree char *bytes = g_malloc0(ANSWER_BYTES);
    wire_append(answer, bytes, ANSWER_BYTES);
    ++*(guint *)count;
}

static gboolean ask(FakeGuest *guest, guint64 kind, GError **error)
{
    wire_begin(&guest->out, EVENT_QUESTION, 0);
    wire_put_number(&guest->out, kind);
    wire_put_string(&guest->out, "xfs");
    wire_end(&guest->out);
    fake_guest_flush(guest);
    return agent_pump(guest->agent, error);
}

TEST(a_guest_that_asks_and_never_reads_is_cut_off)
{
    FakeGuest *guest = fake_guest_new(NULL);
    g_autoptr(GError) error = NULL;
    guint answers = 0;
    agent_set_answerer(guest->agent, answer_at_length, &answers, NULL);
    ck_assert(ask(guest, QUESTION_FETCH_MODULE, NULL));
    ck_assert(ask(guest, QUESTION_FETCH_MODULE, NULL));
    ck_assert(!ask(guest, QUESTION_FETCH_MODULE, &error));
    assert_agent_error(error, AGENT_ERROR_PROTOCOL);
    ck_assert_uint_eq(answers, 1);
}

TEST(an_unknown_question_ends_the_link)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!ask(fake_guest_new(NULL), QUESTION_KIND_COUNT, &error));
    assert_agent_error(error, AGENT_ERROR_PROTOCOL);
}
