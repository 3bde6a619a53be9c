/* What the renderers share with the run's part. */
#pragma once

#include "host/bpf/globals.h"
#include "host/scx/scx.h"
#include "runner/sched/render.h"

/* Appends a line, made safe for a terminal. */
void render_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends each line of @lines after @indent, likewise. */
void render_block(GString *text, const char *indent, const char *lines);

/* Adds to an open object all of @record but its dump. */
void render_exit_members(const ScxExit *record, JsonOut *out);

/* An object of the counts of ScxEvents; null for NULL. */
void render_events_json(const GPtrArray *events, JsonOut *out, const char *key);

/* bpf_global_find() and bpf_global_read(), with a near name suggested for an unknown one. */
BpfGlobal *render_find_global(BpfView *view, const GPtrArray *maps, const char *path,
                              GError **error);
