seccomp = dependency('libseccomp')
host_deps += [seccomp, dependency('libxml-2.0', include_type: 'system')]
host_sources += files('checkpoint.c', 'domain_xml.c', 'exact.c', 'hotplug.c', 'shape.c', 'vm.c',
  'libvirt/device_states.c', 'libvirt/driver.c', 'libvirt/probed.c', 'libvirt/ram.c',
  'libvirt/ram_copy.c', 'libvirt/saved.c', 'qemu/pacer.c', 'qemu/proc.c', 'qemu/qemu.c', 'qemu/ticks.c',
  'qemu/setid.c', 'qemu/stub.c',
  'qemu/supervisor.c', 'workspace/home.c', 'workspace/janitor.c', 'workspace/workspace.c')

# Stripped, so that every build of it is the same file and shares what libvirt has probed.
executable('coldread-qemu', 'qemu/shim.c', 'qemu/kvmclock.c', 'qemu/setid.c', dependencies: seccomp,
  include_directories: root_include, link_args: ['-s', '-Wl,--build-id=none'],
  override_options: ['b_sanitize=none'], install: true, install_dir: private_libdir)

# It is loaded into QEMU, so it is never instrumented.
shared_module('coldread-qemu', 'qemu/module/freeze.c', 'qemu/module/hold.c',
  'qemu/module/internals.c', 'qemu/module/stale.c',
  'qemu/module/module.c', 'qemu/module/quiet.c', 'qemu/module/turns.c', name_prefix: '',
  dependencies: dependency('glib-2.0', include_type: 'system'), include_directories: root_include,
  gnu_symbol_visibility: 'hidden', c_args: ['-fno-sanitize=all'],
  link_args: ['-s', '-Wl,--build-id=none', '-fno-sanitize=all'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true, install_dir: private_libdir)
