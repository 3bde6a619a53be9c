unit_sources += files('fold.c', 'walk.c', 'world.c')
