host_sources += files('layout.c', 'members.c', 'resolve.c', 'spell.c', 'types.c', 'value_json.c',
  'value_parts.c', 'value_text.c')
