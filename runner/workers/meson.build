runner_sources += files('../../guest/workloads/kinds.c', 'part.c', 'tally.c')
run_parts += 'workers'
