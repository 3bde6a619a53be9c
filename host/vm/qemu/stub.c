/* A packet is "$", its text, "#", and two digits of checksum. The stub acknowledges each with "+",
 * and does not wait to be acknowledged. */
#include "host/vm/qemu/stub.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHECKSUM_DIGITS 2
#define STOPPED_BY_TRAP "T05"

typedef struct {
    VirtAddr addr;
    guint size_bytes;
} Watchpoint;

struct Stub {
    int fd;
    StubState state;
    StubHit hit;
    GString *input;
    GArray *watchpoints;
};

Stub *stub_new(int fd)
{
    Stub *stub = g_new(Stub, 1);
    *stub = (Stub){.fd = fd,
                   .state = STUB_STOPPED,
                   .input = g_string_new(NULL),
                   .watchpoints = g_array_new(FALSE, FALSE, sizeof(Watchpoint))};
    return stub;
}

void stub_free(Stub *stub)
{
    close(stub->fd);
    g_string_free(stub->input, TRUE);
    g_array_unref(stub->watchpoints);
    g_free(stub);
}

/* FALSE once QEMU has gone. @flags may be MSG_DONTWAIT. */
static gboolean receive(Stub *stub, int flags)
{
    char bytes[256];
    ssize_t size = recv(stub->fd, bytes, sizeof bytes, flags);
    if (size > 0)
        g_string_append_len(stub->input, bytes, size);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* The text of the first packet, if all of it has come. */
static char *take_packet(Stub *stub)
{
    const char *start = strchr(stub->input->str, '$');
    const char *end = start ? strchr(start, '#') : NULL;
    if (!end || strlen(end + 1) < CHECKSUM_DIGITS)
        return NULL;
    char *text = g_strndup(start + 1, end - start - 1);
    g_string_erase(stub->input, 0, end + 1 + CHECKSUM_DIGITS - stub->input->str);
    return text;
}

static gboolean fail_as_gone(GError **error)
{
    return host_fail(error, HOST_ERROR_FAILED, "QEMU's gdb stub does not answer");
}

/* Waits for the acknowledgement, and drops what came before it. */
static gboolean send_packet(Stub *stub, const char *text, GError **error)
{
    guint8 sum = 0;
    for (const char *byte = text; *byte; byte++)
        sum += (guint8)*byte;
    g_autofree char *packet = g_strdup_printf("$%s#%02x", text, sum);
    if (send(stub->fd, packet, strlen(packet), MSG_NOSIGNAL) != (ssize_t)strlen(packet))
        return fail_as_gone(error);
    const char *mark;
    while (!(mark = strchr(stub->input->str, '+')))
        if (!receive(stub, 0))
            return fail_as_gone(error);
    g_string_erase(stub->input, 0, mark + 1 - stub->input->str);
    return TRUE;
}

/* @verb is 'Z' to insert it and 'z' to remove it. */
static gboolean change_watchpoint(Stub *stub, char verb, Watchpoint watchpoint, GError **error)
{
    g_autofree char *request = g_strdup_printf("%c2,%" G_GINT64_MODIFIER "x,%x", verb,
                                               watchpoint.addr.value, watchpoint.size_bytes);
    if (!send_packet(stub, request, error))
        return FALSE;
    g_autofree char *reply = NULL;
    while (!(reply = take_packet(stub)))
        if (!receive(stub, 0))
            return fail_as_gone(error);
    return g_str_equal(reply, "OK") ||
           host_fail(error, HOST_ERROR_FAILED,
                     "QEMU refuses to %s a watchpoint at " ADDR_FORMAT " (\"%s\")",
                     verb == 'Z' ? "set" : "remove", watchpoint.addr.value, reply);
}

/* KVM refuses a second watchpoint on a word, so QEMU is told of only one. */
static guint count_alike(const Stub *stub, Watchpoint wanted)
{
    guint count = 0;
    for (guint i = 0; i < stub->watchpoints->len; i++) {
        Watchpoint watchpoint = g_array_index(stub->watchpoints, Watchpoint, i);
        count += watchpoint.addr.value == wanted.addr.value &&
                 watchpoint.size_bytes == wanted.size_bytes;
    }
    return count;
}

gboolean stub_watch(Stub *stub, VirtAddr addr, guint size_bytes, GError **error)
{
    Watchpoint watchpoint = {.addr = addr, .size_bytes = size_bytes};
    if (count_alike(stub, watchpoint) == 0 && !change_watchpoint(stub, 'Z', watchpoint, error))
        return FALSE;
    g_array_append_val(stub->watchpoints, watchpoint);
    return TRUE;
}

gboolean stub_unwatch(Stub *stub, VirtAddr addr, GError **error)
{
    for (guint i = stub->watchpoints->len; i-- > 0;) {
        Watchpoint watchpoint = g_array_index(stub->watchpoints, Watchpoint, i);
        if (addr.value && watchpoint.addr.value != addr.value)
            continue;
        if (count_alike(stub, watchpoint) == 1 && !change_watchpoint(stub, 'z', watchpoint, error))
            return FALSE;
        g_array_remove_index(stub->watchpoints, i);
        if (addr.value)
            break;
    }
    return TRUE;
}

gboolean stub_is_watching(const Stub *stub)
{
    return stub->watchpoints->len > 0;
}

gboolean stub_continue(Stub *stub, GError **error)
{
    if (!send_packet(stub, "c", error))
        return FALSE;
    stub->state = STUB_RUNNING;
    return TRUE;
}

/* The hexadecimal number after @key in a @reply such as "T05thread:02;watch:ffff0010;", or 0. */
static guint64 reply_field(const char *reply, const char *key)
{
    const char *field = strstr(reply, key);
    return field ? g_ascii_strtoull(field + strlen(key), NULL, 16) : 0;
}

StubState stub_poll(Stub *stub)
{
    if (stub->state != STUB_RUNNING)
        return stub->state;
    gboolean connected = receive(stub, MSG_DONTWAIT);
    g_autofree char *reply = take_packet(stub);
    if (reply && g_str_has_prefix(reply, STOPPED_BY_TRAP)) {
        stub->state = STUB_TRAPPED;
        stub->hit = (StubHit){.number = stub->hit.number + 1,
                              .cpu = MAX(reply_field(reply, "thread:"), 1) - 1,
                              .addr = virt(reply_field(reply, "watch:"))};
    } else if (reply || !connected) {
        stub->state = STUB_STOPPED;
    }
    return stub->state;
}

StubHit stub_hit(const Stub *stub)
{
    return stub->hit;
}

void stub_forget_trap(Stub *stub)
{
    if (stub->state == STUB_TRAPPED)
        stub->state = STUB_STOPPED;
}

int stub_fd(const Stub *stub)
{
    return stub->state == STUB_RUNNING ? stub->fd : -1;
}
