runner_sources += files('actions.c', 'commands.c', 'complete.c', 'condition.c', 'control.c',
  'debug.c', 'debugger.c', 'metrics.c', 'panels.c', 'pressure.c', 'print.c', 'prompt.c',
  'trends.c', 'view.c')
# Their compiler flags would set feature macros for every file of the runner.
foreach library : ['ncursesw', 'libedit']
  runner_deps += dependency(library).partial_dependency(link_args: true)
endforeach
commands += ['debug', 'inspect']
