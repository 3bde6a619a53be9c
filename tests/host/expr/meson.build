unit_sources += files('expr.c')
