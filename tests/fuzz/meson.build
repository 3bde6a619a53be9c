# Linked only by clang; the Makefile has a build folder for it.
executable('fuzzer', 'main.c', 'guest_memory.c', 'parsers.c', dependencies: runner,
  link_args: '-fsanitize=fuzzer', build_by_default: false)
