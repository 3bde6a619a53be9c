#include "runner/run/loop/host_wait.h"

/* On the host's clock, less the freezes. A vCPU goes on waiting while it is being frozen and
 * resumed, which takes long on a busy host, so that time counts. */
static gint64 ran_us(const Machine *machine)
{
    gint64 until_us = machine->frozen ? machine->stopped_at_us : g_get_monotonic_time();
    return until_us - machine->stopped_total_us;
}

void host_wait_begin(HostWait *wait, const Machine *machine)
{
    wait->waited_before_us = vm_vcpu_wait_us(machine->vm);
    wait->ran_before_us = ran_us(machine);
}

void host_wait_end(HostWait *wait, const Machine *machine)
{
    if (wait->waited_before_us < 0 || !isnan(wait->share) || machine->ended)
        return;
    gint64 waited_us = vm_vcpu_wait_us(machine->vm);
    if (waited_us < 0)
        return;
    wait->waited_us = (double)(waited_us - wait->waited_before_us);
    gint64 span_us = MAX(ran_us(machine) - wait->ran_before_us, 1);
    wait->share = MIN(wait->waited_us / (double)span_us, 1);
}
