support_sources = []
unit_sources = files('docs/manual.c', 'docs/page.c',
  'guest/wire.c', 'setup/install.c', 'setup/layers.c')
vm_sources = []
bench_sources = []

foreach folder : ['support', 'schedulers', 'kernels', 'host', 'runner', 'vm', 'bench']
  subdir(folder)
endforeach

test_deps = [runner, dependency('check')]
support = static_library('support', support_sources, dependencies: test_deps)
foreach name, sources : {'unit': unit_sources, 'vm': vm_sources, 'bench': bench_sources}
  executable(name + '-tests', sources, link_whole: support, dependencies: test_deps,
    build_by_default: false)
endforeach

subdir('fuzz')
