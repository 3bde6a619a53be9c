loader_sources += files('attach.c', 'load.c', 'tool.c')

custom_target(input: 'bpf/trace.bpf.c', output: 'trace.bpf.o', install: true,
  install_dir: private_libdir / 'trace', kwargs: bpf_object)
