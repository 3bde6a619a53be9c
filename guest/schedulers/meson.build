foreach name : ['fifo', 'vtime']
  custom_target(input: name + '.bpf.c', output: name + '.bpf.o', kwargs: bpf_object,
    install: true, install_dir: private_libdir / 'schedulers')
endforeach
custom_target(input: 'witness.bpf.c', output: 'witness.bpf.o', kwargs: bpf_object,
  install: true, install_dir: private_libdir)

scheduler_loader_sources = files('loader.c', 'adapt.c', 'settings.c')
loader_sources += scheduler_loader_sources + files('witness.c')
