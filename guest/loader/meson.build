# The runner copies it into a guest that needs it, with the host's shared libraries.
executable('coldread-loader', 'main.c', loader_sources, dependencies: [libbpf, libelf],
  link_args: guest_link_args, kwargs: guest_program)
