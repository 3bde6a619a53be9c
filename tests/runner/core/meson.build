unit_sources += files('ledger.c', 'text.c')
