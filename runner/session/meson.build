runner_sources += files('accel.c', 'boot.c', 'console.c', 'fault_log.c', 'fault_report.c',
  'machine.c', 'session.c', 'topology.c', 'view.c', 'warm.c')
