/* sched_ext and BPF state as text and as JSON, from a frozen guest or a snapshot alike.
 *
 * On failure, such as HOST_ERROR_MISSING from a kernel with no sched_ext, nothing has been written.
 * In JSON, a part that cannot be read is null, with a reason under "absent". */
#pragma once

#include "host/bpf/view.h"
#include "runner/inspect/sections.h"

/* The scheduler, why it left, its event counters, and the dispatch queues with their tasks. */
gboolean render_scx(Target *target, const SectionOut *out, GError **error);

/* BPF programs and maps, and global variables. With @max_entries above 0, also that many entries
 * of each map that can be read. */
gboolean render_maps(Target *target, guint max_entries, const SectionOut *out, GError **error);

/* At most @max_entries of the map with this name or id; or else the global variable, or the part
 * of one, with this name. An unknown name is an error that suggests a near one. */
gboolean render_map(Target *target, const char *name, guint max_entries, const SectionOut *out,
                    GError **error);

/* At most @max_entries of one map, rendered with its own BTF: a line or more for each and why the
 * rest were not read, and "entries", "more" and "problem" in an open object. */
void render_entries(BpfView *view, const BpfMap *map, guint max_entries, const SectionOut *out);

/* What the renderers share with the sections and the scheduler's monitor. */

/* Appends a line, made safe for a terminal. */
void render_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends each line of @lines after @indent, likewise. */
void render_block(GString *text, const char *indent, const char *lines);

/* Appends a line for each of these StackFrames, and adds them to an open object as @key. */
void render_frames(GString *text, const GArray *frames);
void render_frames_json(const GArray *frames, JsonOut *json, const char *key);

/* An object; null for NULL. */
void render_source_json(const SourceLine *line, JsonOut *json, const char *key);

/* Adds "exit" to an open object: @record, with @dump as its dump; null for NULL. */
void render_exit_json(const ScxExit *record, const char *dump, JsonOut *out);

/* An object of the counts of ScxEvents; null for NULL. */
void render_events_json(const GPtrArray *events, JsonOut *out, const char *key);

/* An address goes into JSON as a string, since a JSON number cannot be trusted with 64 bits. */
void render_address(JsonOut *json, const char *key, guint64 value);

/* Writes the message of @why, unless that is NULL. */
void render_reason(JsonOut *json, const char *key, const GError *why);
