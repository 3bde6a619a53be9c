agent_sources += files('../system.c', '../wire.c', 'aside.c', 'files.c', 'footprint.c', 'hello.c',
  'init.c', 'main.c', 'server.c',
  'modules/client.c', 'modules/modinfo.c', 'modules/modprobe.c', 'modules/relay.c',
  'processes/backstop.c', 'processes/child.c', 'processes/control.c', 'processes/move.c',
  'processes/pids.c', 'processes/purge.c', 'processes/reap.c', 'processes/records.c',
  'processes/request.c', 'processes/spawns.c', 'processes/start.c', 'processes/streams.c')

# It is static and needs only the C library, since it is all that a guest has to boot with.
# For the sake of footprint.h, it is position-independent and has as few segments as it can.
agent = executable('coldread-agent', agent_sources, pie: true,
  link_args: ['-static-pie', '-Wl,-z,norelro,-z,noseparate-code'] + guest_link_args,
  kwargs: guest_program)
