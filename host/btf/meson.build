host_sources += files('layout.c', 'type_name.c', 'types.c', 'value_json.c', 'value_parts.c',
  'value_text.c')
