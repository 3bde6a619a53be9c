runner_sources += files('inventory.c', 'origin.c', 'recognise.c', 'record.c', 'stream.c')
