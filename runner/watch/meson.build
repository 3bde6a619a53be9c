runner_sources += files('stalls.c', 'watch.c')
run_parts += 'watch'
