loader_sources += files('attach.c', 'calls.c', 'common.c', 'load.c', 'switches.c', 'tool.c')

foreach name : ['calls', 'switches', 'trace']
  custom_target(input: 'bpf' / name + '.bpf.c', output: name + '.bpf.o', install: true,
    install_dir: private_libdir / 'trace', kwargs: bpf_object)
endforeach
