foreach name : ['drops_task', 'strands_pinned', 'ignores_weights', 'raises_error', 'unverifiable',
  'runs_nothing', 'from_the_future', 'counts_online', 'misses_kick', 'stale_home', 'talks',
  'lost_flag', 'hidden_faults']
  custom_target(input: name + '.bpf.c', output: name + '.bpf.o', kwargs: bpf_object)
endforeach

custom_target(input: 'maps/maps.bpf.c', output: 'maps.bpf.o', kwargs: bpf_object)
executable('fill_maps', 'maps/fill_maps.c', dependencies: libbpf, include_directories: root_include)
executable('scx_program', 'scx_program.c', scheduler_loader_sources,
  dependencies: [libbpf, libelf], include_directories: root_include)
custom_target(input: 'slow_to_verify.bpf.c', output: 'slow_to_verify.bpf.o', kwargs: bpf_object)
