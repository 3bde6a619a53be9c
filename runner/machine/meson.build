runner_deps += [libelf, dependency('libarchive')]
runner_sources += files(
  'accel.c', 'boot.c', 'checks.c', 'console.c', 'exact.c', 'fault_log.c', 'fault_report.c',
  'hollow_boot.c', 'launch.c', 'machine.c', 'reset.c', 'topology.c', 'control.c',
  'target.c', 'warm.c', 'folders.c', 'layout/layout.c', 'layout/lookup.c',
  'agent/batch.c', 'agent/inputs.c', 'agent/link.c', 'agent/mark.c',
  'agent/payload.c', 'agent/questions.c', 'agent/requests.c',
  'agent/spawn.c',
  'agent/files/collect.c', 'agent/files/elf_needs.c', 'agent/files/file_list.c',
  'agent/files/initramfs.c', 'agent/files/libraries.c', 'agent/files/runtimes.c',
  'share/device.c', 'share/mounts.c', 'share/ninep.c', 'share/public_copy.c', 'share/share.c',
  'share/view.c', 'share/virtiofsd.c',
  'system/c_library.c', 'system/install.c', 'system/modules.c', 'system/ports.c', 'system/scratch.c', 'system/users.c',
  '../../guest/wire.c',
)

# It is loaded into another project's program, so it is never instrumented.
shared_module('coldread-virtiofsd', 'share/preload.c', name_prefix: '',
  c_args: ['-fno-sanitize=all'], link_args: ['-s', '-fno-sanitize=all'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true, install_dir: private_libdir)
