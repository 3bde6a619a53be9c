/* sched_ext and BPF state as text and as JSON, from a frozen guest or a snapshot alike.
 *
 * The text forms append whole lines, safe for a terminal. The JSON forms write one value under
 * @key. On failure, such as HOST_ERROR_MISSING from a kernel with no sched_ext, neither has
 * written anything. A part that cannot be read is null, with a reason under "absent". */
#pragma once

#include "host/kernel/target.h"
#include "runner/base/json/writer.h"

/* The scheduler, why it left, its event counters, and the dispatch queues with their tasks. */
gboolean render_scx_text(Target *target, GString *text, GError **error);
gboolean render_scx_json(Target *target, JsonOut *out, const char *key, GError **error);

/* BPF programs and maps, and global variables. With @max_entries above 0, also that many entries
 * of each map that can be read. */
gboolean render_maps_text(Target *target, guint max_entries, GString *text, GError **error);
gboolean render_maps_json(Target *target, guint max_entries, JsonOut *out, const char *key,
                          GError **error);

/* At most @max_entries of the map with this name or id; or else the global variable, or the part
 * of one, with this name. An unknown name is an error that suggests a near one. */
gboolean render_map_text(Target *target, const char *name, guint max_entries, GString *text,
                         GError **error);
gboolean render_map_json(Target *target, const char *name, guint max_entries, JsonOut *out,
                         const char *key, GError **error);

/* The names that render_map_text() takes, for completion. Never NULL. Free with g_strfreev(). */
char **render_map_names(Target *target);
