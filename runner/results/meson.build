runner_deps += dependency('gsl', include_type: 'system')
runner_sources += files(
  'compare/analyse.c', 'compare/comparison.c', 'compare/conditions.c', 'compare/groups.c',
  'compare/print.c', 'compare/stats.c',
  'history/history.c', 'history/nights.c', 'history/plots.c', 'history/trend.c',
  'input/cell.c', 'input/commands.c', 'input/detail.c', 'input/excerpt.c', 'input/figures.c',
  'input/result_set.c', 'input/timeline.c', 'input/turns.c',
  'report/grid.c', 'report/provenance.c', 'report/report.c',
  'report/formats/csv.c', 'report/formats/html.c', 'report/formats/html_history.c',
  'report/formats/html_timeline.c',
  'report/formats/junit.c', 'report/formats/markdown.c', 'report/formats/markdown_commands.c',
  'report/formats/perfetto.c', 'report/formats/tap.c',
)
runner_sources += import('gnome').compile_resources('page_resources',
  'report/page/page.gresource.xml', source_dir: 'report/page', c_name: 'page')
