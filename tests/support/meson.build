support_sources += files('fake_kernel.c', 'fake_types.c', 'json.c', 'machine.c', 'main.c',
  'process.c', 'test.c')
