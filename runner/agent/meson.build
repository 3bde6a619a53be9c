runner_sources += files('../../guest/wire.c', 'batch.c', 'collect.c', 'elf_needs.c', 'initramfs.c',
  'link.c', 'manifest.c', 'payload.c', 'requests.c', 'spawn.c')
runner_deps += [libelf, dependency('libarchive')]
