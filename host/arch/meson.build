host_sources += files('x86_64/kvm.c', 'x86_64/paging.c', 'x86_64/platform.c', 'x86_64/registers.c')
