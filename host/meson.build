host_sources = files('base/files.c', 'base/suggest.c')
host_deps = [glib, libbpf, libelf, libm, dependency('libvirt'), dependency('libvirt-qemu'),
  dependency('libzstd'), dependency('libxxhash'),
  dependency('json-glib-1.0', include_type: 'system')]

foreach folder : ['btf', 'memory', 'kernel', 'arch', 'vm', 'snapshot', 'psi', 'tasks', 'stacks',
  'bpf', 'scx', 'trace', 'expr']
  subdir(folder)
endforeach

host = declare_dependency(
  link_with: static_library('host', host_sources, dependencies: host_deps,
    include_directories: root_include, implicit_include_directories: false),
  dependencies: host_deps, include_directories: root_include)
