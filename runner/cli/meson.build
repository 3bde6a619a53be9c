runner_sources += files('command.c', 'doctor.c')
commands += 'doctor'
