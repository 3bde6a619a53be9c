runner_sources += files('flight.c')
