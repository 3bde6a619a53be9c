#include "tests/runner/machine/agent/fake_guest.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

/* A read gives the path itself. Whatever is called "bad" is refused. */
static void echo_paths(FakeGuest *guest, Frame *request)
{
    const char *path = request->type == REQUEST_PING ? "" : frame_string(request);
    if (g_str_equal(path, "bad")) {
        fake_guest_refuse(guest, request->id, EINVAL);
        return;
    }
    if (request->type == REQUEST_READ)
        fake_guest_data(guest, request->id, path);
    fake_guest_done(guest, request->id);
}

static void say_nothing(G_GNUC_UNUSED FakeGuest *guest, G_GNUC_UNUSED Frame *request)
{
}

TEST(a_refusal_leaves_the_link_good)
{
    FakeGuest *guest = fake_guest_new(echo_paths);
    g_autoptr(GError) error = NULL;
    ck_assert(!agent_write(guest->agent, "bad", "1", &error));
    assert_agent_error(error, AGENT_ERROR_REFUSED);
    assert_contains(error->message, "Invalid argument");
    ck_assert_int_eq(agent_errno(guest->agent), EINVAL);
    ck_assert(agent_ping(guest->agent, NULL));
}

TEST(a_late_reply_is_not_taken_for_the_next)
{
    FakeGuest *guest = fake_guest_new(say_nothing);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(agent_read_text(guest->agent, "first", &error));
    assert_agent_error(error, AGENT_ERROR_TIMEOUT);

    fake_guest_data(guest, 1, "first");
    fake_guest_done(guest, 1);
    guest->answer = echo_paths;
    ck_assert_str_eq(test_keep(agent_read_text(guest->agent, "second", NULL)), "second");
}

TEST(a_closed_link_fails_every_call)
{
    FakeGuest *guest = fake_guest_new(say_nothing);
    shutdown(guest->fd, SHUT_WR);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!agent_ping(guest->agent, &error));
        assert_agent_error(error, AGENT_ERROR_LOST);
    }
}

TEST(more_than_was_asked_for_breaks_the_link)
{
    FakeGuest *guest = fake_guest_new(echo_paths);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(agent_read(guest->agent, "eleven long", 10, &error));
    assert_agent_error(error, AGENT_ERROR_PROTOCOL);
    ck_assert(!agent_ping(guest->agent, NULL));
}

static void greet_from_the_future(FakeGuest *guest, Frame *request)
{
    wire_begin(&guest->out, REPLY_DONE, request->id);
    wire_put_number(&guest->out, PROTOCOL_VERSION + 1);
    wire_end(&guest->out);
}

TEST(another_version_is_refused)
{
    g_autoptr(GError) error = NULL;
    AgentHello hello;
    ck_assert(!agent_hello(fake_guest_new(greet_from_the_future)->agent, &hello, &error));
    assert_contains(error->message, test_format("version %d", PROTOCOL_VERSION + 1));
}

TEST(one_ping_is_in_flight_at_a_time)
{
    FakeGuest *guest = fake_guest_new(echo_paths);
    agent_ping_start(guest->agent);
    agent_ping_start(guest->agent);
    ck_assert_int_gt(agent_ping_sent_us(guest->agent), 0);
    ck_assert(agent_mkdir(guest->agent, "folder", NULL));
    ck_assert_uint_eq(guest->requests, 2);
    ck_assert_int_eq(agent_ping_sent_us(guest->agent), 0);
}

TEST(a_batch_is_pipelined_and_names_the_item_that_failed)
{
    FakeGuest *guest = fake_guest_new(echo_paths);
    g_autoptr(AgentBatch) batch = agent_batch_new();
    for (int i = 0; i < 5000; i++)
        agent_batch_read(batch, test_format("file%d", i));
    guint allowed = agent_batch_read(batch, "bad");
    agent_batch_allow_refusal(batch);
    guint culprit = agent_batch_write(batch, "bad", "1"), failed;
    for (int i = 0; i < 5000; i++)
        agent_batch_mkdir(batch, "later");

    ck_assert(!agent_batch_run(guest->agent, batch, &failed, NULL));
    ck_assert_uint_eq(failed, culprit);
    ck_assert_str_eq(agent_batch_text(batch, 4321), "file4321");
    ck_assert_ptr_null(agent_batch_text(batch, allowed));
    ck_assert_uint_lt(guest->waits, 50);
    ck_assert_uint_lt(guest->requests, 6000);
    ck_assert(agent_ping(guest->agent, NULL));
}

static void run_and_get_killed(FakeGuest *guest, Frame *request)
{
    WireQueue *out = &guest->out;
    wire_begin(out, REPLY_DONE, request->id);
    for (int field = 0; field < 3; field++)
        wire_put_number(out, 1);
    wire_end(out);
    for (int stream = 1; stream <= 2; stream++) {
        wire_begin(out, EVENT_OUTPUT, request->id);
        wire_put_number(out, stream);
        wire_put_bytes(out, stream == 1 ? "out" : "err", 3);
        wire_end(out);
    }
    wire_begin(out, EVENT_EXIT, request->id);
    wire_put_number(out, SIGKILL);
    wire_put_number(out, 0);
    wire_put_string(out, "");
    wire_put_number(out, 1000);
    wire_end(out);
}

TEST(events_that_come_with_the_reply_are_delivered)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) err = g_string_new(NULL);
    SpawnSpec spec = {.argv = (const char *[]){"true", NULL}};
    Agent *agent = fake_guest_new(run_and_get_killed)->agent;
    ck_assert_int_eq(agent_run(agent, &spec, out, err, NULL), 128 + SIGKILL);
    ck_assert_str_eq(out->str, "out");
    ck_assert_str_eq(err->str, "err");
}

static void run_with_a_damaged_byte(FakeGuest *guest, Frame *request)
{
    run_and_get_killed(guest, request);
    guint8 *bytes = wire_head(&guest->out);
    bytes[g_random_int_range(0, (int)wire_size(&guest->out))] ^= 1 << g_random_int_range(0, 8);
}

TEST(damage_anywhere_gives_a_status_or_an_error)
{
    guint violations = 0;
    g_random_set_seed(11);
    for (int round = 0; round < 400; round++) {
        g_autoptr(GError) error = NULL;
        SpawnSpec spec = {.argv = (const char *[]){"true", NULL}};
        Agent *agent = fake_guest_new(run_with_a_damaged_byte)->agent;
        int status = agent_run(agent, &spec, NULL, NULL, &error);
        ck_assert(error ? status == -1 : status >= 0 && status <= 255);
        violations += g_error_matches(error, AGENT_ERROR, AGENT_ERROR_PROTOCOL);
    }
    ck_assert_uint_gt(violations, 100);
}
