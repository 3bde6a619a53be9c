#include "host/vm/qemu/module/freeze.h"

#include "host/vm/qemu/module/internals.h"

#include <sys/socket.h>
#include <unistd.h>

typedef void FdHandler(void *data);

/* It is used under QEMU's big lock. */
typedef struct {
    void (*on_ready)(int fd, FdHandler *readable, FdHandler *writable, void *data);
    bool (*is_running)(void);
    QemuCpu *(*get_cpu)(int index);
    void (*queue_work)(QemuCpu *cpu, void (*work)(QemuCpu *, void *), void *data);
    void (*start_clock)(void);
    void (*stop_clock)(void);
    void (*start_cpus)(void);
    void (*stop_cpus)(void);

    int listener, host;
} Freezer;

#define AT(member) offsetof(Freezer, member)

static const QemuFunction functions[] = {
    {.slot = AT(on_ready), .name = "qemu_set_fd_handler"},
    {.slot = AT(is_running), .name = "runstate_is_running"},
    {.slot = AT(get_cpu), .name = "qemu_get_cpu"},
    {.slot = AT(queue_work), .name = "async_run_on_cpu"},
    {.slot = AT(start_clock), .name = "cpu_enable_ticks"},
    {.slot = AT(stop_clock), .name = "cpu_disable_ticks"},
    {.slot = AT(start_cpus), .name = "resume_all_vcpus"},
    {.slot = AT(stop_cpus), .name = "pause_all_vcpus"},
};

static void answer(const Freezer *freezer, guint8 byte)
{
    send(freezer->host, &byte, 1, MSG_NOSIGNAL);
}

/* On the vCPUs' thread, so the time that it takes to wake is not the guest's. coldread counts on
 * the clock's running from the answer on. */
static void start_clock(G_GNUC_UNUSED QemuCpu *cpu, void *data)
{
    const Freezer *freezer = data;
    bool running = freezer->is_running();
    if (running)
        freezer->start_clock();
    answer(freezer, running ? FREEZE_DONE : FREEZE_NOT_RUNNING);
}

/* One order at a time, so that the main loop acts on a watchpoint's hit before the next. */
static void take_order(void *data)
{
    Freezer *freezer = data;
    guint8 order;
    if (TEMP_FAILURE_RETRY(recv(freezer->host, &order, 1, 0)) != 1) {
        freezer->on_ready(freezer->host, NULL, NULL, NULL);
        return;
    }
    if (!freezer->is_running()) {
        answer(freezer, FREEZE_NOT_RUNNING);
    } else if (order == FREEZE_HOLD) {
        freezer->stop_clock();
        freezer->stop_cpus();
        answer(freezer, FREEZE_DONE);
    } else {
        freezer->queue_work(freezer->get_cpu(0), start_clock, freezer);
        freezer->start_cpus();
    }
}

static void accept_host(void *data)
{
    Freezer *freezer = data;
    freezer->host = accept4(freezer->listener, NULL, NULL, SOCK_CLOEXEC);
    freezer->on_ready(freezer->listener, NULL, NULL, NULL);
    close(freezer->listener);
    if (freezer->host >= 0)
        freezer->on_ready(freezer->host, take_order, NULL, freezer);
}

void freezer_start(void)
{
    static Freezer freezer;
    const char *path = g_getenv(FREEZE_SOCKET);
    if (!path || !qemu_try_functions(&freezer, functions, G_N_ELEMENTS(functions)))
        return;
    freezer.listener = qemu_listen_at(path);
    freezer.on_ready(freezer.listener, accept_host, NULL, &freezer);
}
