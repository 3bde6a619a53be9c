host_sources += files('x86_64/kvm.c', 'x86_64/paging.c', 'x86_64/platform.c', 'x86_64/registers.c',
  'x86_64/unwind.c', 'x86_64/unwind_orc.c')
