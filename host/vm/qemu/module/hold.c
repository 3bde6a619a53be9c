/* A guest that is held: QEMU's main loop runs, and the vCPUs' thread waits for an order. */
#include "host/vm/qemu/module/lockstep.h"
#include "host/vm/qemu/module/quiet.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* How soon QEMU's requests to the thread are seen, such as that to stop. The second is for a guest
 * that has been held for longer than the third. */
#define EVENTS_POLL_MS 1
#define SLOW_EVENTS_POLL_MS 20
#define SLOW_AFTER_POLLS 2000

/* The first input shifts the whole run against the guest's timers, by up to the longest tick. */
#define FIRST_DELAY_NS 10000000

static void do_nothing(G_GNUC_UNUSED QemuCpu *cpu, G_GNUC_UNUSED void *data)
{
}

void lockstep_keep_awake(const Lockstep *lockstep, QemuCpu *cpu)
{
    lockstep->qemu.queue_work(cpu, do_nothing, NULL);
}

void lockstep_take_events(const Lockstep *lockstep, QemuCpu *cpu)
{
    if (!lockstep->qemu.take_events) {
        lockstep->qemu.do_queued_work(cpu);
        return;
    }
    lockstep_keep_awake(lockstep, cpu);
    lockstep->qemu.take_events(cpu);
}

/* libvirt plugs in some of the CPUs while the guest is stopped. */
static void take_all_events(Lockstep *lockstep)
{
    if (!lockstep->qemu.is_running()) {
        g_ptr_array_set_size(lockstep->cpus, 0);
        for (guint slot = 0; slot < lockstep->slots; slot++) {
            QemuCpu *cpu = lockstep->qemu.get_cpu((int)slot);
            if (cpu)
                g_ptr_array_add(lockstep->cpus, cpu);
        }
    }
    for (guint i = 0; i < lockstep->cpus->len; i++)
        lockstep->qemu.do_queued_work(lockstep->cpus->pdata[i]);
}

/* Without coldread there is nothing left to do. */
static void receive(const Lockstep *lockstep, void *bytes, size_t size)
{
    for (ssize_t part; size > 0; size -= part, bytes = (char *)bytes + part) {
        part = TEMP_FAILURE_RETRY(recv(lockstep->host, bytes, size, 0));
        if (part <= 0)
            _exit(1);
    }
}

static void send_report(Lockstep *lockstep)
{
    lockstep->report.now_ns = lockstep_now_ns(lockstep);
    send(lockstep->host, &lockstep->report, sizeof lockstep->report, MSG_NOSIGNAL);
    lockstep->owes_report = false;
}

static void take_order(Lockstep *lockstep)
{
    LockstepOrder order;
    receive(lockstep, &order, sizeof order);
    lockstep->until_ns = (int64_t)order.until_ns;
    lockstep->owes_report = true;
    if (order.until_ns == 0)
        send_report(lockstep);
    if (order.input_bytes == 0)
        return;

    guint waiting = lockstep->input->len;
    g_byte_array_set_size(lockstep->input, waiting + order.input_bytes);
    receive(lockstep, lockstep->input->data + waiting, order.input_bytes);
    if (waiting == 0)
        lockstep->input_due_ns =
            lockstep_now_ns(lockstep) +
            g_rand_int_range(lockstep->delays, 0,
                             lockstep->had_input ? LOCKSTEP_BEAT_NS : FIRST_DELAY_NS);
    lockstep->had_input = true;
}

static void await_order(Lockstep *lockstep)
{
    const Qemu *qemu = &lockstep->qemu;
    for (guint polls = 0; !lockstep->owes_report; polls++) {
        struct pollfd host = {.fd = lockstep->host < 0 ? lockstep->listener : lockstep->host,
                              .events = POLLIN};
        qemu->unlock();
        poll(&host, 1, polls < SLOW_AFTER_POLLS ? EVENTS_POLL_MS : SLOW_EVENTS_POLL_MS);
        qemu->lock(__FILE__, __LINE__);
        take_all_events(lockstep);
        if (host.revents && lockstep->host < 0)
            lockstep->host = accept4(lockstep->listener, NULL, NULL, SOCK_CLOEXEC);
        else if (host.revents)
            take_order(lockstep);
    }
}

static void stop_main_loop(Lockstep *lockstep)
{
    const Qemu *qemu = &lockstep->qemu;
    while (!lockstep->has_main_loop) {
        qemu->unlock();
        lockstep->has_main_loop = quiet_stop_main_loop(EVENTS_POLL_MS * 1000);
        qemu->lock(__FILE__, __LINE__);
        take_all_events(lockstep);
    }
    /* QEMU ends a turn early for a timer of the host's. */
    qemu->enable_clock(QEMU_CLOCK_REALTIME, false);
}

void lockstep_hold(Lockstep *lockstep, LockstepStop stop)
{
    const Qemu *qemu = &lockstep->qemu;
    /* While a timer is overdue, the main loop skips no idle time. */
    qemu->set_timer(lockstep->alarm, 0);
    if (lockstep->has_main_loop) {
        qemu->enable_clock(QEMU_CLOCK_REALTIME, true);
        quiet_release_main_loop();
        lockstep->has_main_loop = false;
    }
    lockstep->report.stop = stop;
    if (lockstep->owes_report)
        send_report(lockstep);

    await_order(lockstep);
    stop_main_loop(lockstep);
    qemu->cancel_timer(lockstep->alarm);
}
