unit_sources += files('sections.c', 'stalls.c')
