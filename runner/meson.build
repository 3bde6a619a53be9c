# Each folder adds its sources, and a row for each subcommand (NAME_command) and each part
# of a run (NAME_part) that they define. Parts are called in the order of the folders.
runner_sources = []
runner_deps = [host, kernels, dependency('json-glib-1.0', include_type: 'system'),
  dependency('yaml-0.1')]
commands = []
run_parts = []

foreach folder : ['util', 'folders', 'cli', 'yaml', 'scenario', 'agent', 'session', 'ledger', 'run',
  'sched', 'trace', 'workers', 'watch', 'verdict', 'postmortem', 'exec', 'debug', 'matrix', 'report',
  'compare', 'kernel', 'dist']
  subdir(folder)
endforeach

tables = configuration_data()
foreach table, names : {'COMMANDS(ROW)': commands, 'RUN_PARTS(ROW)': run_parts}
  tables.set(table, names.length() == 0 ? '' : 'ROW(' + ') ROW('.join(names) + ')')
endforeach
configure_file(output: 'tables.h', configuration: tables)

build_info = configuration_data()
build_info.set_quoted('COLDREAD_VERSION', meson.project_version())
build_info.set_quoted('COLDREAD_BUILD_TO_SOURCE', run_command('realpath', '--relative-to',
  meson.project_build_root(), meson.project_source_root(), check: true).stdout().strip())
configure_file(output: 'build_info.h', configuration: build_info)

runner = declare_dependency(
  link_with: static_library('runner', runner_sources, dependencies: runner_deps,
    implicit_include_directories: false),
  dependencies: runner_deps)
