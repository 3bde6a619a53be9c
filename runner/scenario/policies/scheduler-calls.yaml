# Puts each waiting task's last sched_ext callbacks and kfunc calls in the post-mortem.
options:
  - {name: scheduler-calls, value: true}
