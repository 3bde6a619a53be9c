vm_sources += files('install.c')
