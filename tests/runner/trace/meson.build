unit_sources += files('policy.c')
