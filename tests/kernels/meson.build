support_sources += files('fixtures.c')
unit_sources += files('aliases.c', 'build.c', 'cache.c', 'debian.c', 'images.c', 'packages.c',
  'tool.c')
