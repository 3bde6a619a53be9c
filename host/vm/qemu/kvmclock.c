/* Each time QEMU resumes a guest it issues KVM_KVMCLOCK_CTRL, which makes the guest's kernel reset
 * its soft-lockup, RCU-stall and hung-task detectors. With a freeze every 100 ms they would never
 * fire. They need no reset, because QEMU also sets kvm-clock back to where the pause began. */
#include "host/vm/qemu/kvmclock.h"

#include <errno.h>
#include <linux/kvm.h>
#include <seccomp.h>
#include <stdint.h>

int kvmclock_hide_pauses(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    /* EINVAL is KVM's own answer for a guest without kvm-clock, and QEMU accepts it silently. */
    int status = filter
                     ? seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(ioctl), 1,
                                        SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, KVM_KVMCLOCK_CTRL))
                     : -ENOMEM;
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0 ? 0 : -1;
}
