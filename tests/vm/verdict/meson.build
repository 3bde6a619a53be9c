vm_sources += files('faults.c', 'machines.c', 'steps.c', 'suite.c', 'verdicts.c')
