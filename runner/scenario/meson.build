runner_sources += files('actions.c', 'cgroups.c', 'check_command.c', 'expectation.c', 'guest.c',
  'loader.c', 'machine.c', 'scenario.c', 'settings.c', 'timeline.c', 'work.c')
commands += 'check'

install_subdir(meson.project_source_root() / 'tests/scenarios', install_dir: private_datadir,
  exclude_files: ['meson.build'])
