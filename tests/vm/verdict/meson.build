vm_sources += files('machines.c', 'steps.c', 'suite.c', 'verdicts.c')
