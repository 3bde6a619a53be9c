unit_sources += files('command.c', 'folder.c', 'ledger.c', 'text.c')
