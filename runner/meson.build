runner_sources = []
runner_deps = [host, kernels]

foreach folder : ['base', 'scenario', 'machine', 'run', 'inspect', 'monitors', 'results',
  'hunt', 'commands', 'dist']
  subdir(folder)
endforeach

build_info = configuration_data()
build_info.set_quoted('COLDREAD_VERSION', meson.project_version())
build_info.set_quoted('COLDREAD_BUILD_TO_SOURCE', run_command('realpath', '--relative-to',
  meson.project_build_root(), meson.project_source_root(), check: true).stdout().strip())
configure_file(output: 'build_info.h', configuration: build_info)

runner = declare_dependency(
  link_with: static_library('runner', runner_sources, dependencies: runner_deps,
    implicit_include_directories: false),
  dependencies: runner_deps)
