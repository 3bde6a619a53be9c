executable('trace-caller', 'trace/caller.c', link_args: '-static',
  override_options: ['b_sanitize=none'])
support_sources += files('trace/traced.c')
vm_sources += files(
  'agent/commands.c', 'agent/guest.c', 'agent/kinds.c', 'agent/requests.c',
  'core/background.c', 'core/borrow.c', 'core/endings.c', 'core/host.c', 'core/memory.c', 'core/pressure.c',
  'core/warm.c',
  'debug/exec.c', 'debug/gdb.c', 'debug/screen.c', 'debug/script.c', 'debug/share.c',
  'debug/terminal.c',
  'install/install.c',
  'kernels/built.c', 'kernels/module_types.c', 'kernels/series.c', 'kernels/specs.c',
  'matrix/bisect.c', 'matrix/compare.c', 'matrix/faults.c', 'matrix/folders.c', 'matrix/night.c',
  'matrix/retry.c',
  'postmortem/captures.c', 'postmortem/vmcore.c', 'postmortem/walkers.c',
  'sched/faults.c', 'sched/maps.c', 'sched/scx_simple.c', 'sched/sources.c', 'sched/working.c',
  'soak/endurance.c', 'soak/faults.c', 'soak/fuzzers.c', 'soak/nested.c',
  'system/after.c', 'system/minimal.c', 'system/modules.c', 'system/scratch.c', 'system/users.c',
  'suites/benchmarks.c', 'suites/kselftest.c', 'suites/results.c',
  'trace/callers.c', 'trace/calls.c', 'trace/losses.c', 'trace/mistakes.c', 'trace/property.c',
  'trace/results.c', 'trace/selectors.c',
  'userland/foreign.c', 'userland/host.c',
  'verdict/as_written.c', 'verdict/faults.c', 'verdict/machines.c', 'verdict/other_machines.c',
  'verdict/steps.c', 'verdict/suite.c', 'verdict/verdicts.c', 'verdict/whole_data.c',
)
