vm_sources += files('endurance.c', 'faults.c', 'fuzzers.c', 'nested.c')
