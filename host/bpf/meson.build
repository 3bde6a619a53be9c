host_deps += dependency('json-glib-1.0', include_type: 'system')
host_sources += files('view.c', 'entries.c', 'globals.c', 'parts.c', 'value_text.c',
  'value_json.c', 'type_name.c')
