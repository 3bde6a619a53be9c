host_sources += files('table.c', 'x86_64/abi.c', 'x86_64/arch.c', 'x86_64/kvm.c', 'x86_64/paging.c',
  'x86_64/core.c', 'x86_64/loader.c', 'x86_64/qemu.c', 'x86_64/unwind.c',
  'x86_64/unwind_orc.c')
