support_sources = []
unit_sources = []
vm_sources = []
bench_sources = []

foreach folder : ['support', 'schedulers', 'scenarios', 'kernels',
  'host/memory', 'host/psi', 'host/tasks', 'host/bpf', 'host/expr',
  'runner/core', 'runner/scenario', 'runner/agent', 'runner/postmortem', 'runner/report',
  'runner/debug', 'runner/sched', 'runner/trace',
  'vm/core', 'vm/kernels', 'vm/agent', 'vm/verdict', 'vm/postmortem', 'vm/sched', 'vm/matrix',
  'vm/debug', 'vm/trace', 'vm/install', 'vm/soak', 'bench']
  subdir(folder)
endforeach

test_deps = [runner, dependency('check')]
support = static_library('support', support_sources, dependencies: test_deps)
foreach name, sources : {'unit': unit_sources, 'vm': vm_sources, 'bench': bench_sources}
  executable(name + '-tests', sources, link_whole: support, dependencies: test_deps,
    build_by_default: false)
endforeach

subdir('fuzz')
