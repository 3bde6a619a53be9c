runner_sources += files('commands/actions.c', 'commands/commands.c', 'commands/complete.c',
  'commands/condition.c', 'commands/control.c', 'debug.c', 'debugger.c', 'commands/metrics.c',
  'view/panels.c', 'pressure.c', 'commands/print.c', 'prompt.c', 'view/trends.c', 'view/view.c')
# Their compiler flags would set feature macros for every file of the runner.
foreach library : ['ncursesw', 'libedit']
  runner_deps += dependency(library).partial_dependency(link_args: true)
endforeach
commands += ['debug', 'inspect']
