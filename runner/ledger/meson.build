runner_sources += files('ledger.c', 'series.c', 'trend.c', 'write.c')
