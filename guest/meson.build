# Builds one BPF object: custom_target(input: 'x.bpf.c', output: 'x.bpf.o', kwargs: bpf_object).
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
# Atomic operations that return a value need the third version of the instruction set.
bpf_flags = ['-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-D__TARGET_ARCH_x86',
  '-I' + meson.project_source_root(), '-idirafter', '/usr/include' / multiarch]
bpf_object = {
  'command': [find_program('clang'), bpf_flags, get_option('werror') ? ['-Werror'] : [],
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  'depfile': '@PLAINNAME@.d',
  'build_by_default': true,
}

# What runs in a guest is stripped and never instrumented, whatever the build.
guest_program = {
  'include_directories': root_include,
  'implicit_include_directories': false,
  'c_args': ['-DCOLDREAD_GUEST', '-fno-sanitize=all'],
  'override_options': ['b_sanitize=none', 'b_coverage=false'],
  'install': true,
  'install_dir': private_libdir,
}
guest_link_args = ['-s', '-Wl,--gc-sections', '-Wl,--build-id=none', '-fno-sanitize=all']

agent_sources = []
subdir('workloads')
subdir('agent')

loader_sources = []
subdir('schedulers')
subdir('trace')
subdir('loader')
