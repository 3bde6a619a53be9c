# Faults of debian:6.18 that the nightly hunt meets. docs/schedulers.md describes them.
kernel-warning-task_rq_lock: a scheduler is detached while a deadline task runs
kernel-warning-__schedule: the same, when the kernel thread that detaches it is preempted next
kernel-warning-sched_tick: the same, when a tick comes first
kernel-oops-inactive_task_timer: a CPU goes offline just after a deadline task has exited on it
stall-*-at-CPU-hotplug: a CPU that goes offline waits for a reader of RCU that it no longer runs
