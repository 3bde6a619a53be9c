runner_sources += files(
  'find.c', 'scenario.c', 'shapes.c',
  'load/cgroups.c', 'load/command.c', 'load/expectation.c', 'load/guest.c', 'load/loader.c',
  'load/planned.c', 'load/requires.c', 'load/settings.c', 'load/shape.c', 'load/stretch.c',
  'load/work.c',
  'load/steps/actions.c', 'load/steps/timeline.c',
  '../../guest/workloads/kinds.c',
)

install_subdir(meson.project_source_root() / 'tests/scenarios', install_dir: private_datadir)
