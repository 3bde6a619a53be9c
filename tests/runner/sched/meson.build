unit_sources += files('complaint.c', 'kfuncs.c')
