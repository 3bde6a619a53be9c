support_sources += files('tasks/fake_tasks.c')
unit_sources += files(
  'bpf/maps.c', 'bpf/scx.c', 'bpf/value.c',
  'expr/expr.c',
  'memory/address_space.c', 'memory/readers.c',
  'psi/fold.c', 'psi/walk.c', 'psi/world.c',
  'tasks/cputime.c', 'tasks/log.c', 'tasks/snapshot.c', 'tasks/stacks.c', 'tasks/tasks.c',
)
