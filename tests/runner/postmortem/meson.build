unit_sources += files('stalls.c')
