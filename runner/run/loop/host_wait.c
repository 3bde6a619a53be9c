#include "runner/run/loop/host_wait.h"

void host_wait_begin(HostWait *wait, const Machine *machine)
{
    wait->waited_before_us = vm_vcpu_wait_us(machine_vm(machine));
    wait->ran_before_us = machine_running_clock_us(machine);
}

void host_wait_end(HostWait *wait, const Machine *machine)
{
    if (wait->waited_before_us < 0 || !isnan(wait->share) || machine_has_ended(machine))
        return;
    gint64 waited_us = vm_vcpu_wait_us(machine_vm(machine));
    if (waited_us < 0)
        return;
    wait->waited_us = (double)(waited_us - wait->waited_before_us);
    gint64 span_us = MAX(machine_running_clock_us(machine) - wait->ran_before_us, 1);
    wait->share = MIN(wait->waited_us / (double)span_us, 1);
}
