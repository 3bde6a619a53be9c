runner_sources += files('command.c')
