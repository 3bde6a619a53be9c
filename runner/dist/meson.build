install_data('coldread.mk', install_dir: get_option('includedir'))
install_data('coldread.bash', rename: 'coldread',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_subdir(meson.project_source_root() / 'docs', strip_directory: true,
  install_dir: get_option('datadir') / 'doc/coldread')
meson.add_install_script('manual.sh')
