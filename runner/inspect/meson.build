runner_sources += files(
  'diagnosis.c', 'document.c', 'guest_view.c', 'sections.c', 'stalls.c', 'waiters.c',
  'bpf/map_index.c', 'bpf/render_entries.c', 'bpf/render_lines.c', 'bpf/render_maps.c',
  'bpf/render_scx.c', 'bpf/render_values.c',
  'sections/calls.c', 'sections/cpus.c', 'sections/flight.c', 'sections/log.c',
  'sections/printk.c', 'sections/stacks.c', 'sections/tasks.c',
)
