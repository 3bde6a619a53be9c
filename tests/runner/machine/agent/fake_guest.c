#include "tests/runner/machine/agent/fake_guest.h"

#include <string.h>
#include <sys/socket.h>

#define RECEIVE_BYTES 65536

void fake_guest_flush(FakeGuest *guest)
{
    ssize_t sent = send(guest->fd, wire_head(&guest->out), wire_size(&guest->out),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        wire_consume(&guest->out, sent);
}

static gboolean take_turn(int fd, G_GNUC_UNUSED short events, G_GNUC_UNUSED gint64 since_us,
                          void *data, GError **error)
{
    FakeGuest *guest = data;
    guest->waits++;
    ssize_t size =
        recv(guest->fd, wire_reserve(&guest->in, RECEIVE_BYTES), RECEIVE_BYTES, MSG_DONTWAIT);
    guest->in.end += MAX(size, 0);
    for (Frame request; wire_take(&guest->in, &request) == WIRE_FRAME; guest->requests++)
        guest->answer(guest, &request);
    fake_guest_flush(guest);

    char byte;
    if (size > 0 || recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) >= 0)
        return TRUE;
    g_set_error(error, AGENT_ERROR, AGENT_ERROR_TIMEOUT, "the fake guest is silent");
    return FALSE;
}

FakeGuest *fake_guest_new(FakeAnswer answer)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    FakeGuest *guest = test_keep(g_new(FakeGuest, 1));
    *guest = (FakeGuest){agent_new(ends[0]), answer, ends[1]};
    agent_set_wait(guest->agent, take_turn, guest);
    return guest;
}

void fake_guest_done(FakeGuest *guest, guint32 id)
{
    wire_begin(&guest->out, REPLY_DONE, id);
    wire_end(&guest->out);
}

void fake_guest_data(FakeGuest *guest, guint32 id, const char *text)
{
    wire_begin(&guest->out, REPLY_DATA, id);
    wire_put_bytes(&guest->out, text, strlen(text));
    wire_end(&guest->out);
}

void fake_guest_refuse(FakeGuest *guest, guint32 id, int cause)
{
    wire_begin(&guest->out, REPLY_REFUSED, id);
    wire_put_number(&guest->out, cause);
    wire_put_string(&guest->out, g_strerror(cause));
    wire_end(&guest->out);
}
