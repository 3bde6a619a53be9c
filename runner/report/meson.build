runner_deps += dependency('yajl', include_type: 'system')
runner_sources += files('command.c', 'excerpt.c', 'grid.c', 'report.c', 'terminal.c', 'when.c',
  'input/catalog.c', 'input/cell.c', 'input/detail.c', 'input/figures.c', 'input/json_in.c',
  'input/timeline.c',
  'formats/csv.c', 'formats/html.c', 'formats/junit.c', 'formats/markdown.c', 'formats/perfetto.c',
  'formats/tap.c')
runner_sources += import('gnome').compile_resources('page_resources', 'page/page.gresource.xml',
  source_dir: 'page', c_name: 'page')
commands += 'report'
