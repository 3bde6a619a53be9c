/* What the renderers share with the run's part. */
#pragma once

#include "host/scx/scx.h"
#include "runner/inspect/bpf/render.h"

/* Appends a line, made safe for a terminal. */
void render_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends each line of @lines after @indent, likewise. */
void render_block(GString *text, const char *indent, const char *lines);

/* Adds "exit" to an open object: @record, with @dump as its dump; null for NULL. */
void render_exit_json(const ScxExit *record, const char *dump, JsonOut *out);

/* An object of the counts of ScxEvents; null for NULL. */
void render_events_json(const GPtrArray *events, JsonOut *out, const char *key);

/* An address goes into JSON as a string, since a JSON number cannot be trusted with 64 bits. */
void render_address(JsonOut *json, const char *key, guint64 value);
