seccomp = dependency('libseccomp')
host_deps += seccomp
host_sources += files('home.c', 'janitor.c', 'vm.c', 'workspace.c', 'libvirt/domain_xml.c',
  'libvirt/driver.c', 'qemu/cpu.c', 'qemu/qemu.c', 'qemu/ram.c', 'qemu/saved.c', 'qemu/setid.c',
  'qemu/supervisor.c')

# Stripped, so that every build of it is the same file and shares what libvirt has probed.
executable('coldread-qemu', 'qemu/shim.c', 'qemu/kvmclock.c', 'qemu/setid.c', dependencies: seccomp,
  include_directories: root_include, link_args: ['-s', '-Wl,--build-id=none'],
  override_options: ['b_sanitize=none'], install: true, install_dir: private_libdir)
