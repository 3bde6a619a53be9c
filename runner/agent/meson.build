runner_sources += files('../../guest/wire.c', 'batch.c', 'files/collect.c', 'files/elf_needs.c',
  'files/initramfs.c', 'link.c', 'files/manifest.c', 'payload.c', 'requests.c', 'spawn.c')
runner_deps += [libelf, dependency('libarchive')]
