runner_sources += files('../../guest/workloads/kinds.c')
