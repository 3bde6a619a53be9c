kernels_deps = [host, libbpf, libelf, dependency('libarchive'), dependency('liblzma')]

kernels = declare_dependency(
  link_with: static_library('kernels', files(
      'tools/tool.c', 'tools/unpack.c',
      'cache/entry.c', 'cache/folder.c', 'cache/store.c',
      'fetch/apt.c', 'fetch/debian.c', 'fetch/mirror.c',
      'image/config.c', 'image/elf.c', 'image/hollow.c', 'image/image.c', 'image/locate.c',
      'kbuild/build.c', 'kbuild/configure.c', 'kbuild/make.c',
      'kbuild/source.c',
      'modules/aliases.c', 'modules/set.c',
      'cached.c', 'features.c', 'kernel.c', 'spec.c'),
    dependencies: kernels_deps, include_directories: root_include,
    implicit_include_directories: false),
  dependencies: kernels_deps, include_directories: root_include)

install_subdir('configs', install_dir: private_datadir)
