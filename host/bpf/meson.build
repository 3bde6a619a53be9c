host_deps += dependency('json-glib-1.0', include_type: 'system')
