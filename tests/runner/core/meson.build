unit_sources += files('command.c', 'ledger.c', 'text.c')
