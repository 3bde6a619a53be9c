host_sources += files('complete.c', 'evaluate.c', 'functions.c', 'names.c', 'operand.c',
  'operators.c', 'sources.c', 'syntax.c')
