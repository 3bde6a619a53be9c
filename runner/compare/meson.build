runner_deps += dependency('gsl', include_type: 'system')
runner_sources += files('command.c', 'comparison.c', 'groups.c', 'print.c', 'sides.c', 'stats.c')
commands += 'compare'

install_data('coldread-bisect', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
