unit_sources += files('collect.c', 'fake_guest.c', 'initramfs.c', 'link.c', 'manifest.c', 'share.c',
  'wire.c', 'workers.c')
