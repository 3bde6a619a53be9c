runner_deps += dependency('gsl', include_type: 'system')
runner_sources += files('command.c', 'print.c', 'sides.c',
  'judge/comparison.c', 'judge/conditions.c', 'judge/groups.c', 'judge/stats.c')
commands += 'compare'

install_data('coldread-bisect', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
