runner_sources += files('ledger.c', 'series.c')
