support_sources += files('fake_tasks.c')
unit_sources += files('cputime.c', 'log.c', 'snapshot.c', 'stacks.c', 'tasks.c')
