runner_deps += [dependency('json-glib-1.0', include_type: 'system'), dependency('libxxhash'),
  dependency('yajl', include_type: 'system'), dependency('yaml-0.1')]
runner_sources += files(
  'cgroup_paths.c', 'digest.c', 'error.c', 'location.c', 'text.c', 'text_table.c', 'ui.c',
  'reason.c', 'units.c',
  'inventory/inventory.c', 'inventory/recognise.c', 'inventory/record.c', 'inventory/stream.c',
  'json/reader.c', 'json/writer.c',
  'process/pool.c', 'process/resources.c', 'process/signals.c', 'process/worker.c',
  'yaml/getters.c', 'yaml/tree.c',
)
