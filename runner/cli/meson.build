runner_sources += files('command.c', 'doctor.c', 'trials.c')
commands += 'doctor'
