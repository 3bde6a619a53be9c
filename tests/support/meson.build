support_sources += files('json.c', 'live.c', 'host.c', 'process.c', 'test.c', 'upstream.c',
  'fake/kernel.c', 'fake/tasks.c', 'fake/types.c', 'harness/main.c')
