#include "host/vm/qemu/pacer.h"

#include "host/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The socket's size is set, so that what is read at once does not depend on the host's default. */
#define SOCKET_BYTES (64 << 10)
#define CHUNK_BYTES (32 << 10)

/* So much of the port's file may stay on the disk after it has been read. */
#define SPENT_BYTES (16 << 20)

struct Pacer {
    int module, output;
    int agent;                         /* or -1 */
    GByteArray *order;                 /* a LockstepOrder, and the input so far */
    guint64 passed_bytes, freed_bytes; /* of the output */
    LockstepReport report;
};

Pacer *pacer_new(int module, int output)
{
    Pacer *pacer = g_new(Pacer, 1);
    *pacer = (Pacer){.module = module,
                     .output = output,
                     .agent = -1,
                     .order = g_byte_array_set_size(g_byte_array_new(), sizeof(LockstepOrder))};
    return pacer;
}

void pacer_free(Pacer *pacer)
{
    close(pacer->module);
    close(pacer->output);
    if (pacer->agent >= 0)
        close(pacer->agent);
    g_byte_array_unref(pacer->order);
    g_free(pacer);
}

int pacer_connect_agent(Pacer *pacer, GError **error)
{
    int ends[2], size = SOCKET_BYTES;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        files_fail(error, "create", "a socket");
        return -1;
    }
    for (guint i = 0; i < G_N_ELEMENTS(ends); i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    pacer->agent = ends[0];
    return ends[1];
}

void pacer_exchange(Pacer *pacer)
{
    guint8 chunk[CHUNK_BYTES];
    ssize_t size;
    while ((size = recv(pacer->agent, chunk, sizeof chunk, MSG_DONTWAIT)) > 0)
        g_byte_array_append(pacer->order, chunk, size);

    for (guint64 left; (left = pacer->report.output_bytes - pacer->passed_bytes) > 0;) {
        size = pread(pacer->output, chunk, MIN(left, sizeof chunk), (off_t)pacer->passed_bytes);
        if (size <= 0 || (size = send(pacer->agent, chunk, size, MSG_DONTWAIT | MSG_NOSIGNAL)) <= 0)
            break;
        pacer->passed_bytes += size;
    }
    if (pacer->passed_bytes - pacer->freed_bytes > SPENT_BYTES) {
        pacer->freed_bytes = pacer->passed_bytes;
        fallocate(pacer->output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)pacer->freed_bytes);
    }
}

gboolean pacer_advance(Pacer *pacer, guint64 until_ns)
{
    GByteArray *order = pacer->order;
    LockstepOrder heading = {.until_ns = until_ns, .input_bytes = order->len - sizeof heading};
    memcpy(order->data, &heading, sizeof heading);
    ssize_t part = 1;
    for (guint sent = 0; part > 0 && sent < order->len; sent += part)
        part = TEMP_FAILURE_RETRY(
            send(pacer->module, order->data + sent, order->len - sent, MSG_NOSIGNAL));
    g_byte_array_set_size(order, sizeof heading);

    LockstepReport report;
    if (part <= 0 || TEMP_FAILURE_RETRY(recv(pacer->module, &report, sizeof report, MSG_WAITALL)) !=
                         sizeof report)
        return FALSE;
    pacer->report = report;
    return TRUE;
}

const LockstepReport *pacer_report(const Pacer *pacer)
{
    return &pacer->report;
}
