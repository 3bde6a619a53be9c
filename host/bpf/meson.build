host_deps += dependency('json-glib-1.0', include_type: 'system')
host_sources += files('view.c', 'entries.c', 'globals.c',
  'value/json.c', 'value/parts.c', 'value/text.c', 'value/type_name.c')
