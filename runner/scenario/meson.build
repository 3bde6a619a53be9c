runner_sources += files('check_command.c', 'find.c', 'machine.c', 'paths.c', 'scenario.c',
  'load/steps/actions.c', 'load/cgroups.c', 'load/expectation.c', 'load/guest.c', 'load/loader.c',
  'load/planned.c', 'load/requires.c', 'load/settings.c', 'load/shape.c', 'load/stretch.c', 'load/steps/timeline.c',
  'load/command.c', 'load/work.c')
commands += 'check'

install_subdir(meson.project_source_root() / 'tests/scenarios', install_dir: private_datadir,
  exclude_files: ['meson.build'])
