/* One map's entries, rendered with its own BTF. */
#pragma once

#include "host/bpf/view.h"
#include "runner/base/json/writer.h"

/* Appends a line or more for each of at most @max_entries, and why the rest were not read. */
void render_entries_text(BpfView *view, const BpfMap *map, guint max_entries, GString *text);

/* Adds "entries", "more" and "problem" to an open object. */
void render_entries_json(BpfView *view, const BpfMap *map, guint max_entries, JsonOut *out);
