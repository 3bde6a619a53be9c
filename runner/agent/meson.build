runner_sources += files('../../guest/wire.c', 'batch.c', 'link.c', 'payload.c', 'requests.c',
  'spawn.c', 'files/collect.c', 'files/elf_needs.c', 'files/initramfs.c', 'files/libraries.c',
  'files/loader.c', 'files/manifest.c')
runner_deps += [libelf, dependency('libarchive')]
