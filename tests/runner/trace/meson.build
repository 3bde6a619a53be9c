unit_sources += files('plan.c', 'policy.c', 'tally.c')
