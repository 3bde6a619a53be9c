executable('trace-caller', 'caller.c', link_args: '-static', override_options: ['b_sanitize=none'])
support_sources += files('traced.c')
vm_sources += files('callers.c', 'calls.c', 'losses.c', 'mistakes.c', 'property.c', 'results.c',
  'selectors.c')
