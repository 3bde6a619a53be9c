runner_sources += files('attach.c', 'flight.c', 'part.c', 'summary.c',
  'plan/bind.c', 'plan/filters.c', 'plan/functions.c', 'plan/offsets.c', 'plan/plan.c',
  'plan/probes.c', 'plan/signature.c',
  'policy/hook.c', 'policy/policy.c', 'policy/selector.c',
  'results/collect.c', 'results/events.c', 'results/tally.c')
run_parts += 'trace'

install_subdir('policies', install_dir: private_datadir)
