agent_sources += files('../system.c', '../wire.c', 'aside.c', 'files.c', 'footprint.c', 'hello.c',
  'init.c', 'main.c', 'server.c',
  'modules/client.c', 'modules/modinfo.c', 'modules/modprobe.c', 'modules/relay.c',
  'processes/backstop.c', 'processes/child.c', 'processes/control.c', 'processes/move.c',
  'processes/pids.c', 'processes/purge.c', 'processes/reap.c', 'processes/records.c',
  'processes/request.c', 'processes/spawns.c', 'processes/start.c', 'processes/streams.c')

# It is static and needs only the C library, since it is all that a guest has to boot with.
# footprint.h says why it is position-independent.
agent = executable('coldread-agent', agent_sources, link_args: ['-static-pie'] + guest_link_args,
  pie: true, kwargs: guest_program)
