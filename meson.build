project('coldread', 'c', version: '0.1.0', meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2', 'b_staticpic=false'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wformat=2', '-Wstrict-prototypes',
  '-Wmissing-prototypes', '-Wvla', '-Wwrite-strings', '-Wundef', '-Wpointer-arith',
  '-Wno-missing-field-initializers', '-fPIE', language: 'c')

# Headers are included by their path from here.
root_include = include_directories('.')
private_libdir = 'lib/coldread'
private_datadir = get_option('datadir') / 'coldread'

glib = dependency('gio-unix-2.0', version: '>=2.74', include_type: 'system')
libbpf = dependency('libbpf', version: '>=1.1')
libelf = dependency('libelf')
libm = cc.find_library('m')

subdir('guest')
subdir('host')
subdir('kernels')
subdir('runner')

coldread = executable('coldread', 'runner/main.c', dependencies: runner, install: true)

if get_option('tests')
  subdir('tests')
endif
