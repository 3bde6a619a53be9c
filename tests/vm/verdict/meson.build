vm_sources += files('as_written.c', 'faults.c', 'machines.c', 'steps.c', 'suite.c', 'verdicts.c',
  'whole_data.c')
