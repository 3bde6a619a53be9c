unit_sources += files('value.c', 'maps.c', 'scx.c')
