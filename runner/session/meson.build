runner_sources += files('accel.c', 'boot.c', 'console.c', 'session.c', 'view.c', 'warm.c')
