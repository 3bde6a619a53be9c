runner_sources += files('attach.c', 'flight.c', 'part.c', 'summary.c',
  'kernel/bind.c', 'kernel/functions.c', 'kernel/prototypes.c', 'kernel/signature.c',
  'kernel/suggest.c', 'kernel/syscalls.c', 'kernel/tracepoints.c',
  'plan/filters.c', 'plan/offsets.c', 'plan/plan.c', 'plan/probes.c',
  'policy/hook.c', 'policy/policy.c', 'policy/selector.c',
  'results/collect.c', 'results/events.c', 'results/misses.c', 'results/open_calls.c',
  'results/tally.c')
run_parts += 'trace'

install_subdir('policies', install_dir: private_datadir)
