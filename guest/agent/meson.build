agent_sources += files('../wire.c', 'files.c', 'hello.c', 'init.c', 'main.c', 'server.c', 'system.c',
  'processes/child.c', 'processes/control.c', 'processes/launch.c', 'processes/pids.c',
  'processes/purge.c', 'processes/records.c', 'processes/spawn.c', 'processes/streams.c')

tool_table = configuration_data()
tool_table.set('AGENT_TOOLS(ROW)',
  agent_tools.length() == 0 ? '' : 'ROW(' + ') ROW('.join(agent_tools) + ')')
configure_file(output: 'tool_table.h', configuration: tool_table)

# It is static and stripped in every build, since it is all that a guest has to boot with.
agent = executable('coldread-agent', agent_sources,
  include_directories: root_include, implicit_include_directories: false,
  dependencies: dependency('libbpf', static: true),
  c_args: ['-DCOLDREAD_GUEST', '-fno-sanitize=all'],
  link_args: ['-static', '-s', '-Wl,--gc-sections', '-Wl,--build-id=none', '-fno-sanitize=all'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true, install_dir: private_libdir)
