runner_sources += files('debug.c', 'debugger.c', 'pressure.c', 'prompt.c',
  'commands/actions.c', 'commands/cgroups.c', 'commands/commands.c', 'commands/complete.c',
  'commands/condition.c', 'commands/control.c', 'commands/metrics.c', 'commands/print.c',
  'view/panels.c', 'view/trends.c', 'view/view.c')
# Their compiler flags would set feature macros for every file of the runner.
foreach library : ['ncursesw', 'libedit']
  runner_deps += dependency(library).partial_dependency(link_args: true)
endforeach
commands += ['debug', 'inspect']
