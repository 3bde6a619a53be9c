host_sources += files('functions.c', 'miss_counters.c', 'prototypes.c', 'signature.c', 'support.c',
  'tracepoints.c')
