unit_sources += files('policy.c', 'tally.c')
