runner_sources += files('check_command.c', 'load/actions.c', 'load/cgroups.c', 'load/expectation.c',
  'load/guest.c', 'load/loader.c', 'load/settings.c', 'load/timeline.c', 'load/work.c', 'machine.c',
  'scenario.c')
commands += 'check'

install_subdir(meson.project_source_root() / 'tests/scenarios', install_dir: private_datadir,
  exclude_files: ['meson.build'])
