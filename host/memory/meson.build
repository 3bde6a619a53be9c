host_sources += files('address_space.c', 'map.c', 'memory.c', 'peek.c', 'ram_files.c')
