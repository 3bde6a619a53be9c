runner_sources += files('command.c', 'freeze.c', 'loop.c', 'options.c', 'pace.c', 'run.c',
  'sampler.c', 'guest/cgroups.c', 'guest/setup.c', 'guest/steps.c', 'guest/verify.c',
  'guest/work.c', 'output/folder.c', 'output/result.c', 'output/terminal.c')
commands += 'run'
