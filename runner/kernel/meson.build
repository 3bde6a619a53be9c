runner_sources += files('build.c', 'command.c', 'info.c', 'manage.c')
commands += 'kernel'
