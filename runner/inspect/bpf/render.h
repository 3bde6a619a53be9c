/* sched_ext and BPF state as text and as JSON, from a frozen guest or a snapshot alike.
 *
 * On failure, such as HOST_ERROR_MISSING from a kernel with no sched_ext, nothing has been written.
 * In JSON, a part that cannot be read is null, with a reason under "absent". */
#pragma once

#include "host/bpf/view.h"
#include "host/btf/value.h"
#include "runner/inspect/sections.h"

/* The scheduler, why it left, its event counters, and the dispatch queues with their tasks. */
gboolean render_scx(Target *target, const SectionOut *out, GError **error);

/* BPF programs and maps, and global variables. With @max_entries above 0, also that many entries
 * of each map that can be read. */
gboolean render_maps(Target *target, guint max_entries, const SectionOut *out, GError **error);

/* At most @max_entries of the map with this name or id; or else the global variable, or the part
 * of one, with this name. An unknown name is an error that suggests a near one. A key after a map's
 * name, as in "counts 7", picks one entry. */
gboolean render_map(Target *target, const char *argument, guint max_entries, const SectionOut *out,
                    GError **error);

/* At most @max_entries of one map, rendered with its own BTF: a line or more for each and why the
 * rest were not read, and "entries", "more" and "problem" in an open object. */
void render_entries(BpfView *view, const BpfMap *map, guint max_entries, const SectionOut *out);

/* The entry of @map for @key, as bpf_lookup() takes it, with what it points to in an arena. */
gboolean render_entry(BpfView *view, const BpfMap *map, const char *key, const SectionOut *out,
                      GError **error);

/* What BPF programs keep for the task @pid in task storage, with what that points to in an arena:
 * lines, and an array. */
void render_task_storage(Target *target, gint32 pid, const SectionOut *out);

/* "@label = VALUE" after @indent, on one line if that is short enough. */
void render_value(GString *text, const char *indent, const char *label, const TypedValue *value);
void render_value_json(const TypedValue *value, JsonOut *json, const char *key);

/* What @value points to in an arena: lines after @indent, and "pointees" in an open object. */
void render_pointees(BpfView *view, const TypedValue *value, const char *indent,
                     const SectionOut *out);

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
