runner_sources += files('finding.c', 'intent.c', 'judge.c', 'requires.c', 'stall.c', 'verdict.c',
  'judges/fairness.c', 'judges/faults.c', 'judges/idle.c', 'judges/isolation.c', 'judges/metric.c',
  'judges/starvation.c', 'judges/window.c')
run_parts += ['verdict', 'requires']
