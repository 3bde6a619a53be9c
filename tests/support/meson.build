support_sources += files('json.c', 'live.c', 'machine.c', 'process.c', 'test.c',
  'fake/kernel.c', 'fake/types.c', 'harness/main.c')
