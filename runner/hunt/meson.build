runner_sources += files(
  'hunt.c', 'record.c', 'search.c', 'store.c',
  'finding/finding.c', 'finding/stages.c', 'finding/trials.c',
  'generate/course.c', 'generate/coverage.c', 'generate/generator.c', 'generate/machines.c',
  'generate/oracles.c', 'generate/pieces.c', 'generate/starvation.c', 'generate/work.c',
  'shrink/edits.c', 'shrink/shrinker.c',
  'trial/exchange.c', 'trial/failure.c', 'trial/monitors.c', 'trial/trial.c',
)
