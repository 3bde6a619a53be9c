runner_sources += files('checks/fairness.c', 'checks/idle.c', 'checks/isolation.c',
  'checks/starvation.c', 'faults.c', 'finding.c', 'intent.c', 'judge.c', 'metric.c', 'requires.c',
  'verdict.c', 'window.c')
run_parts += ['verdict', 'requires']
