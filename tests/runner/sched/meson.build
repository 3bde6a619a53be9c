unit_sources += files('complaint.c')
