# Linked only by clang; the Makefile has a build folder for it.
executable('fuzzer', 'expression.c', 'guest.c', 'main.c', 'outputs.c', 'parsers.c', 'snapshot.c',
  'walkers.c', dependencies: runner, link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=suggest'],
  build_by_default: false)
