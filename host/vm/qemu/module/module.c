/* coldread-qemu.so, which the shim preloads into an emulating QEMU. For an exact run, it takes over
 * the vCPUs' thread before the guest's first instruction. Otherwise it only makes resets quicker
 * and freezes cheaper, where QEMU allows. */
#include "host/vm/qemu/module/freeze.h"
#include "host/vm/qemu/module/lockstep.h"
#include "host/vm/qemu/module/quiet.h"
#include "host/vm/qemu/module/stale.h"

#include <fcntl.h>

/* libvirt's name for the first channel, which is the agent's. */
#define AGENT_PORT "charchannel0"

static guint64 number_from(const char *variable)
{
    return g_ascii_strtoull(g_getenv(variable), NULL, 10);
}

static GRand *new_generator(guint32 purpose)
{
    guint64 seed = number_from(LOCKSTEP_SEED);
    const guint32 words[] = {(guint32)seed, (guint32)(seed >> 32), purpose};
    return g_rand_new_with_seed_array(words, G_N_ELEMENTS(words));
}

static void ring(G_GNUC_UNUSED void *data)
{
}

static void take_over(G_GNUC_UNUSED QemuCpu *cpu, void *lockstep)
{
    lockstep_run(lockstep);
}

static void start(G_GNUC_UNUSED QemuNotifier *notifier, G_GNUC_UNUSED void *data)
{
    Lockstep *lockstep = g_new(Lockstep, 1);
    *lockstep = (Lockstep){.slots = number_from(LOCKSTEP_SLOTS),
                           .register_count = number_from(LOCKSTEP_REGISTERS),
                           .pc_register = number_from(LOCKSTEP_PC),
                           .cpus = g_ptr_array_new(),
                           .alarm = g_malloc0(QEMU_TIMER_BYTES),
                           .turns = new_generator(0),
                           .delays = new_generator(1),
                           .registers = g_byte_array_new(),
                           .listener = qemu_listen_at(g_getenv(LOCKSTEP_SOCKET)),
                           .host = -1,
                           .output = open(g_getenv(LOCKSTEP_OUTPUT), O_PATH | O_CLOEXEC),
                           .input = g_byte_array_new()};
    lockstep->pause = g_base64_decode(g_getenv(LOCKSTEP_PAUSE), &lockstep->pause_bytes);
    const Qemu *qemu = &lockstep->qemu;
    qemu_find_functions(&lockstep->qemu, g_getenv(LOCKSTEP_READER));
    lockstep->port = qemu->find_port(AGENT_PORT);
    lockstep->disk = qemu->next_disk(NULL);
    if (!lockstep->port || lockstep->output < 0 || !lockstep->disk ||
        !qemu->disk_device(lockstep->disk))
        qemu_give_up("cannot find the agent's port and the scratch disk");
    qemu->init_timer(lockstep->alarm, NULL, QEMU_CLOCK_VIRTUAL, 1, 0, ring, NULL);
    quiet_start(qemu);
    qemu->queue_work(qemu->get_cpu(0), take_over, lockstep);
}

static void start_ordinary(G_GNUC_UNUSED QemuNotifier *notifier, G_GNUC_UNUSED void *data)
{
    freezer_start();
    stale_code_start();
}

__attribute__((constructor)) static void load(void)
{
    static QemuNotifier ready;
    bool exact = g_getenv(LOCKSTEP_SOCKET) != NULL;
    ready.notify = exact ? start : start_ordinary;
    qemu_call_when_ready(&ready, !exact);
}
