foreach name : ['drops_task', 'strands_pinned', 'ignores_weights', 'raises_error', 'unverifiable',
  'runs_nothing']
  custom_target(input: name + '.bpf.c', output: name + '.bpf.o', kwargs: scheduler_object)
endforeach
