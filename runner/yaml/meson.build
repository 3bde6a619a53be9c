runner_sources += files('getters.c', 'tree.c', 'units.c')
