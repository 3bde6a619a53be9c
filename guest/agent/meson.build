agent_sources += files('../wire.c', 'files.c', 'hello.c', 'init.c', 'main.c', 'server.c', 'system.c',
  'writers.c', 'processes/move.c', 'processes/reap.c',
  'processes/child.c', 'processes/control.c', 'processes/launch.c', 'processes/pids.c',
  'processes/purge.c', 'processes/records.c', 'processes/spawn.c', 'processes/streams.c')

# It is static and needs only the C library, since it is all that a guest has to boot with.
agent = executable('coldread-agent', agent_sources, link_args: ['-static'] + guest_link_args,
  kwargs: guest_program)
