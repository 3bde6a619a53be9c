# The faults that the nightly hunt meets on debian:6.18. docs/schedulers.md describes them.
kernel-warning-task_rq_lock: the kernel's, when a scheduler is detached while a deadline task runs
kernel-warning-__schedule: the same, when the kernel thread that detaches it is preempted next
stall-workload-task-in-custom-queue: vtime's, when its CPUs' clocks drift apart
