support_sources += files('fixture.c')
unit_sources += files('compare.c', 'formats.c', 'matrix.c', 'scale.c', 'stored.c')
support_sources += files('fixture.c')
