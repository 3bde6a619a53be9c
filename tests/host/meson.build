unit_sources += files('arch/table.c', 'arch/x86_64.c', 'base/suggest.c', 'bpf/maps.c',
  'btf/types.c', 'btf/value.c', 'expr/expr.c', 'kernel/log.c', 'kernel/symbols.c',
  'memory/address_space.c', 'memory/ram_files.c', 'memory/readers.c',
  'psi/fold.c', 'psi/walk.c', 'psi/world.c',
  'scx/kfuncs.c', 'scx/scx.c', 'snapshot/snapshot.c', 'snapshot/vmcore.c',
  'stacks/stacks.c', 'tasks/cputime.c',
  'tasks/tasks.c', 'vm/probed.c', 'vm/ram.c', 'vm/shape.c', 'vm/stub.c')
