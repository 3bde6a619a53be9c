seccomp = dependency('libseccomp')
host_deps += seccomp
host_sources += files('checkpoint.c', 'domain_xml.c', 'hotplug.c', 'shape.c', 'vm.c',
  'libvirt/device_states.c', 'libvirt/driver.c', 'libvirt/ram.c', 'libvirt/ram_copy.c',
  'libvirt/saved.c', 'qemu/proc.c', 'qemu/qemu.c', 'qemu/ticks.c',
  'qemu/setid.c', 'qemu/stub.c',
  'qemu/supervisor.c', 'workspace/home.c', 'workspace/janitor.c', 'workspace/workspace.c')

# Stripped, so that every build of it is the same file and shares what libvirt has probed.
executable('coldread-qemu', 'qemu/shim.c', 'qemu/kvmclock.c', 'qemu/setid.c', dependencies: seccomp,
  include_directories: root_include, link_args: ['-s', '-Wl,--build-id=none'],
  override_options: ['b_sanitize=none'], install: true, install_dir: private_libdir)
