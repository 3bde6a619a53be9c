unit_sources += files('condition.c', 'terminal.c', 'usage.c')
