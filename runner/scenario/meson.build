runner_sources += files(
  'find.c', 'needs.c', 'policy.c', 'shapes.c',
  'draft/draft.c', 'draft/write.c',
  'load/cgroups.c', 'load/command.c', 'load/expectation.c', 'load/figures.c', 'load/guest.c',
  'load/known_failures.c',
  'load/loader.c', 'load/model.c', 'load/requires.c', 'load/scenario.c', 'load/settings.c',
  'load/shape.c', 'load/shares.c',
  'load/stretch.c', 'load/work.c',
  'load/after.c', 'load/scratch.c',
  'load/policy/args.c', 'load/policy/lists.c',
  'load/policy/document.c', 'load/policy/hook.c', 'load/policy/selector.c', 'load/policy/values.c',
  'load/steps/actions.c', 'load/steps/expand.c',
  '../../guest/workloads/kinds.c',
)

install_subdir(meson.project_source_root() / 'tests/scenarios', install_dir: private_datadir)
install_subdir('recipes', install_dir: private_datadir)
install_subdir('policies', install_dir: private_datadir)
