executable('trace-caller', 'caller.c', link_args: '-static')
