/* A seeded guest. Its time passes only while coldread waits for it and has nothing else to do, so
 * whatever coldread does happens at a moment that the host's speed has no part in. */
#include "runner/machine/private.h"

#define FINGERPRINT_EVERY_NS (FINGERPRINT_EVERY_US * G_GUINT64_CONSTANT(1000))

gint64 machine_now_us(const Machine *machine)
{
    VmMoment now;
    /* 0 stands for never. */
    return machine_fingerprint(machine, &now) ? MAX((gint64)(now.guest_ns / 1000), 1)
                                              : g_get_monotonic_time();
}

static gint64 agent_clock_us(const void *machine)
{
    return machine_now_us(machine);
}

void machine_make_agent_exact(Machine *machine, guint64 seed)
{
    g_array_set_size(machine->fingerprints, 0);
    agent_make_exact(machine->agent, agent_clock_us, machine, seed);
}

gboolean machine_fingerprint(const Machine *machine, VmMoment *out)
{
    *out = machine->options.seeded && machine->vm ? vm_moment(machine->vm) : (VmMoment){0};
    return machine->options.seeded;
}

const GArray *machine_fingerprints(const Machine *machine)
{
    return machine->fingerprints;
}

static gboolean is_any_ready(Machine *machine, struct pollfd *fds, guint fd_count)
{
    vm_exchange(machine->vm);
    return poll(fds, fd_count, 0) > 0;
}

gboolean machine_advance(Machine *machine, struct pollfd *fds, guint fd_count, gint64 timeout_us,
                         GError **error)
{
    if (is_any_ready(machine, fds, fd_count) || timeout_us == 0)
        return TRUE;
    /* A guest that has just been resumed is at a time that we have yet to hear. */
    guint64 now_ns = vm_moment(machine->vm).guest_ns;
    guint64 mark_ns = now_ns - now_ns % FINGERPRINT_EVERY_NS + FINGERPRINT_EVERY_NS;
    guint64 until_ns = MIN(now_ns - now_ns % 1000 + timeout_us * 1000, mark_ns);
    if (!vm_advance(machine->vm, until_ns, error))
        return FALSE;
    is_any_ready(machine, fds, fd_count);

    VmMoment moment = vm_moment(machine->vm);
    if (now_ns == 0 || moment.guest_ns < mark_ns)
        return TRUE;
    g_array_append_val(machine->fingerprints, moment);
    const MachineBorrower *borrower = &machine->borrower;
    return machine->booting || !borrower->fingerprint ||
           borrower->fingerprint(&moment, borrower->data, error);
}
