# Their compiler flags would set feature macros for every file of the runner.
foreach library : ['ncursesw', 'libedit']
  runner_deps += dependency(library).partial_dependency(link_args: true)
endforeach
runner_sources += files(
  'check.c', 'command.c', 'report.c', 'summary.c', 'table.c',
  'compare/compare.c', 'compare/sides.c',
  'debug/debug.c', 'debug/debugger.c', 'debug/fiber.c', 'debug/pressure.c', 'debug/prompt.c',
  'debug/journal.c', 'debug/kernel_lines.c', 'debug/motion.c', 'debug/watchpoints.c',
  'debug/verbs/back.c', 'debug/verbs/search.c', 'debug/verbs/travel.c',
  'debug/verbs/actions.c', 'debug/verbs/cgroups.c', 'debug/verbs/commands.c',
  'debug/verbs/complete.c', 'debug/verbs/condition.c', 'debug/verbs/control.c',
  'debug/verbs/metrics.c', 'debug/verbs/print.c', 'debug/verbs/watch.c', 'debug/verbs/words.c',
  'debug/verbs/writer.c',
  'debug/dashboard/dashboard.c', 'debug/dashboard/panels.c', 'debug/dashboard/trends.c',
  'doctor/doctor.c', 'doctor/trials.c',
  'exec/exec.c', 'exec/gdb.c', 'exec/relay.c', 'exec/request.c', 'exec/staging.c',
  'exec/terminal.c',
  'hunt/hunt.c', 'hunt/progress.c',
  'kernel/actions.c', 'kernel/build.c', 'kernel/command.c', 'kernel/info.c', 'kernel/manage.c',
  'kselftest/installed.c', 'kselftest/kselftest.c',
  'matrix/command.c', 'matrix/fingerprint.c', 'matrix/matrix.c', 'matrix/select.c',
  'matrix/batch/batch.c', 'matrix/batch/capacity.c', 'matrix/batch/fetch.c',
  'matrix/batch/launch.c',
  'matrix/file/choices.c', 'matrix/file/folders.c', 'matrix/file/rules.c',
  'replay/confirm.c', 'replay/load.c', 'replay/replay.c',
  'run/choose.c', 'run/job.c', 'run/request.c', 'run/run.c',
)

install_data('compare/coldread-bisect', install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x')
