agent_sources += files('churn.c', 'cpu.c', 'kinds.c', 'locks.c', 'memory.c', 'wakeups.c', 'worker.c')
