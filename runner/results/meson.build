runner_deps += dependency('gsl', include_type: 'system')
runner_sources += files(
  'compare/analyse.c', 'compare/comparison.c', 'compare/conditions.c', 'compare/groups.c',
  'compare/print.c', 'compare/stats.c',
  'input/cell.c', 'input/detail.c', 'input/figures.c', 'input/result_set.c', 'input/timeline.c',
  'report/excerpt.c', 'report/grid.c', 'report/provenance.c', 'report/report.c',
  'report/formats/csv.c', 'report/formats/html.c', 'report/formats/junit.c',
  'report/formats/markdown.c', 'report/formats/perfetto.c', 'report/formats/tap.c',
)
runner_sources += import('gnome').compile_resources('page_resources',
  'report/page/page.gresource.xml', source_dir: 'report/page', c_name: 'page')
