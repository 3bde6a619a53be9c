unit_sources += files('command.c', 'folder.c', 'ledger.c', 'setup.c', 'text.c', 'topology.c')
