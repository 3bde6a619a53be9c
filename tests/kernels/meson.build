support_sources += files('fixtures.c')
unit_sources += files('build.c', 'cache.c', 'debian.c', 'images.c', 'packages.c', 'tool.c')
