vm_sources += files('as_written.c', 'faults.c', 'machines.c', 'other_machines.c', 'steps.c',
  'suite.c', 'verdicts.c', 'whole_data.c')
