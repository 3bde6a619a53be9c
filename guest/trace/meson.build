agent_sources += files('attach.c', 'load.c', 'tool.c')
agent_tools += 'trace'

# The third instruction set has atomics that return the old value.
custom_target(input: 'bpf/trace.bpf.c', output: 'trace.bpf.o', install: true,
  install_dir: private_libdir / 'trace',
  kwargs: bpf_object + {'command': bpf_object['command'] + ['-mcpu=v3']})
