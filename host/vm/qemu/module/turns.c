/* Takes the place of QEMU's loop for a single vCPU thread. That loop goes on to the next vCPU
 * whenever anything interrupts the thread, so its order depends on the host. Here the seed decides.
 */
#include "host/vm/qemu/module/lockstep.h"
#include "host/vm/qemu/module/quiet.h"

#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A turn ends at the next beat if not before. Each that ends in a new place costs a translation. */
#define LONGEST_TURN_NS (2 * LOCKSTEP_BEAT_NS)

static bool has_overdue_timer(const Lockstep *lockstep)
{
    return lockstep->qemu.deadline_ns(QEMU_CLOCK_VIRTUAL, QEMU_ALL_TIMERS) == 0;
}

static bool has_due_input(const Lockstep *lockstep)
{
    return lockstep->input->len > 0 && lockstep_now_ns(lockstep) >= lockstep->input_due_ns &&
           lockstep->qemu.port_room(lockstep->port) > 0;
}

static unsigned requests_taken(const Lockstep *lockstep)
{
    return lockstep->qemu.requests_taken(lockstep->qemu.disk_device(lockstep->disk), 0);
}

static bool is_disk_busy(const Lockstep *lockstep)
{
    return requests_taken(lockstep) != lockstep->requests_finished;
}

/* The disk works only at a beat, so it never races with the guest for a buffer. It takes one
 * request at a time, so they have no order to differ in. */
static void serve_devices(Lockstep *lockstep, bool at_beat)
{
    const Qemu *qemu = &lockstep->qemu;
    qemu->run_deferred(qemu->main_context());
    if (!has_overdue_timer(lockstep) && !has_due_input(lockstep) &&
        !(at_beat && is_disk_busy(lockstep)))
        return;
    /* With every CPU idle, QEMU 7.2 skips ahead whenever a device sets a timer. */
    lockstep_keep_awake(lockstep, lockstep->cpus->pdata[0]);
    qemu->run_timers(QEMU_CLOCK_VIRTUAL);
    while (has_due_input(lockstep)) {
        int size = MIN(qemu->port_room(lockstep->port), (int)lockstep->input->len);
        qemu->port_receive(lockstep->port, lockstep->input->data, size);
        g_byte_array_remove_range(lockstep->input, 0, size);
    }
    if (at_beat && is_disk_busy(lockstep)) {
        qemu->open_disks();
        qemu->close_disks();
        lockstep->requests_finished = requests_taken(lockstep);
    }
    qemu->do_queued_work(lockstep->cpus->pdata[0]);
}

static void add_to_fingerprint(Lockstep *lockstep, QemuCpu *cpu)
{
    GByteArray *state = g_byte_array_set_size(lockstep->registers, 0);
    int64_t now_ns = lockstep_now_ns(lockstep);
    g_byte_array_append(state, (const guint8 *)&now_ns, sizeof now_ns);
    for (guint i = 0; i < lockstep->register_count; i++)
        lockstep->qemu.read_register(cpu, state, (int)i);
    lockstep->report.fingerprint =
        XXH3_64bits_withSeed(state->data, state->len, lockstep->report.fingerprint);
}

static int execute(const Lockstep *lockstep, QemuCpu *cpu)
{
    const Qemu *qemu = &lockstep->qemu;
    qemu->unlock();
    qemu->give_budget(cpu, INT64_MAX);
    int exit = qemu->exec(cpu);
    qemu->count_executed(cpu);
    if (exit == QEMU_EXIT_ATOMIC)
        qemu->step_atomic(cpu);
    qemu->lock(__FILE__, __LINE__);
    return exit;
}

/* Whether @cpu has just paused in a spin loop. QEMU leaves the guest for that in the same way as
 * for its own reasons, some of which depend on the host. */
static bool has_paused(Lockstep *lockstep, QemuCpu *cpu)
{
    GByteArray *value = g_byte_array_set_size(lockstep->registers, 0);
    lockstep->qemu.read_register(cpu, value, (int)lockstep->pc_register);
    uint64_t pc = 0;
    memcpy(&pc, value->data, MIN(value->len, sizeof pc));
    if (pc == lockstep->after_pause)
        return true;
    g_byte_array_set_size(value, lockstep->pause_bytes);
    if (lockstep->qemu.access_memory(cpu, pc - value->len, value->data, value->len, false) != 0 ||
        memcmp(value->data, lockstep->pause, value->len) != 0)
        return false;
    lockstep->after_pause = pc;
    return true;
}

static bool is_another_busy(const Lockstep *lockstep, const QemuCpu *cpu)
{
    for (guint i = 0; i < lockstep->cpus->len; i++)
        if (lockstep->cpus->pdata[i] != cpu &&
            !lockstep->qemu.cpu_is_idle(lockstep->cpus->pdata[i]))
            return true;
    return false;
}

/* The turn also ends at a timer, when the CPU halts, and when it spins while another could run. */
static void take_turn(Lockstep *lockstep, QemuCpu *cpu, int64_t end_ns)
{
    const Qemu *qemu = &lockstep->qemu;
    quiet_set_time(lockstep_now_ns(lockstep));
    qemu->set_timer(lockstep->alarm, end_ns);
    for (;;) {
        lockstep_take_events(lockstep, cpu);
        if (!qemu->cpu_can_run(cpu)) {
            lockstep_hold(lockstep, LOCKSTEP_ENDING);
            break;
        }
        if (qemu->cpu_is_idle(cpu) || has_overdue_timer(lockstep))
            break;
        int64_t from_ns = lockstep_now_ns(lockstep);
        if (execute(lockstep, cpu) == QEMU_EXIT_DEBUG) {
            qemu->stop_for_debugger(cpu);
            lockstep_hold(lockstep, LOCKSTEP_TRAPPED);
            qemu->set_timer(lockstep->alarm, end_ns);
        } else if (lockstep_now_ns(lockstep) != from_ns && is_another_busy(lockstep, cpu) &&
                   has_paused(lockstep, cpu)) {
            break;
        }
    }
    qemu->cancel_timer(lockstep->alarm);
    add_to_fingerprint(lockstep, cpu);
}

static uint64_t output_bytes(const Lockstep *lockstep)
{
    struct stat status = {0};
    fstat(lockstep->output, &status);
    return status.st_size;
}

/* Passes over the beats at which there would be nothing to do. */
static void skip_idle_time(Lockstep *lockstep, int64_t beat_ns)
{
    bool beat_matters =
        is_disk_busy(lockstep) || output_bytes(lockstep) != lockstep->report.output_bytes;
    int64_t end_ns = beat_matters ? beat_ns : MAX(lockstep->until_ns, beat_ns);
    if (lockstep->input->len > 0 && lockstep->input_due_ns > lockstep_now_ns(lockstep))
        end_ns = MIN(end_ns, lockstep->input_due_ns);
    lockstep->qemu.set_timer(lockstep->alarm, end_ns);
    lockstep->qemu.skip_idle_time();
    lockstep->qemu.cancel_timer(lockstep->alarm);
}

/* Gives one CPU a turn, or lets time pass. */
static void step(Lockstep *lockstep, GPtrArray *busy, int64_t beat_ns)
{
    g_ptr_array_set_size(busy, 0);
    for (guint i = 0; i < lockstep->cpus->len; i++)
        if (!lockstep->qemu.cpu_is_idle(lockstep->cpus->pdata[i]))
            g_ptr_array_add(busy, lockstep->cpus->pdata[i]);
    if (busy->len == 0) {
        skip_idle_time(lockstep, beat_ns);
    } else if (busy->len == 1) {
        take_turn(lockstep, busy->pdata[0], beat_ns);
    } else {
        QemuCpu *cpu = busy->pdata[g_rand_int_range(lockstep->turns, 0, (int)busy->len)];
        int64_t end_ns =
            lockstep_now_ns(lockstep) + g_rand_int_range(lockstep->turns, 1, LONGEST_TURN_NS);
        take_turn(lockstep, cpu, MIN(end_ns, beat_ns));
    }
}

void lockstep_run(Lockstep *lockstep)
{
    GPtrArray *busy = g_ptr_array_new();
    quiet_set_time(0);
    lockstep_hold(lockstep, LOCKSTEP_HELD);
    lockstep->qemu.close_disks();
    for (;;) {
        int64_t beat_ns = lockstep_next_beat_ns(lockstep_now_ns(lockstep));
        step(lockstep, busy, beat_ns);
        bool at_beat = lockstep_now_ns(lockstep) >= beat_ns;
        serve_devices(lockstep, at_beat);
        if (!at_beat)
            continue;
        uint64_t heard_bytes = lockstep->report.output_bytes;
        lockstep->report.output_bytes = output_bytes(lockstep);
        if (lockstep->qemu.shutdown_request())
            lockstep_hold(lockstep, LOCKSTEP_ENDING);
        else if (lockstep->report.output_bytes != heard_bytes ||
                 lockstep_now_ns(lockstep) >= lockstep->until_ns)
            lockstep_hold(lockstep, LOCKSTEP_HELD);
    }
}
