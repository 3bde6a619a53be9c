unit_sources += files('address_space.c', 'readers.c')
