foreach name : ['fifo', 'vtime']
  custom_target(input: name + '.bpf.c', output: name + '.bpf.o', kwargs: bpf_object,
    install: true, install_dir: private_libdir / 'schedulers')
endforeach
custom_target(input: 'witness.bpf.c', output: 'witness.bpf.o', kwargs: bpf_object,
  install: true, install_dir: private_libdir)

scheduler_loader_sources = files('loader/conventions.c', 'loader/image.c', 'loader/loader.c',
  'loader/operations.c', 'loader/settings.c', 'loader/old_libbpf/arena.c',
  'loader/old_libbpf/kfuncs.c', 'loader/old_libbpf/links.c', '../system.c')
loader_sources += scheduler_loader_sources + files('stopwatch.c', 'witness.c')
