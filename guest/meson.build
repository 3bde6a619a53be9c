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

# Each folder adds its sources to the agent, and the names of the tools they define.
agent_sources = []
agent_tools = []
subdir('workloads')
subdir('schedulers')
subdir('trace')
subdir('agent')
