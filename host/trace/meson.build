host_sources += files('functions.c', 'miss_counters.c', 'operation_counts.c', 'printk.c',
  'prototypes.c',
  'scheduler_functions.c', 'signature.c', 'support.c', 'switches.c', 'task_calls.c',
  'tracepoints.c')
