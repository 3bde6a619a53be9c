runner_sources += files('checks/fairness.c', 'checks/idle.c', 'checks/isolation.c',
  'checks/starvation.c', 'faults.c', 'finding.c', 'judge.c', 'metric.c', 'plan.c', 'requires.c',
  'verdict.c', 'window.c')
run_parts += ['verdict', 'requires']
