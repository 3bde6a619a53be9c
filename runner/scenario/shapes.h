/* Machines by name, and CPUs by their place in a machine. */
#pragma once

#include "host/vm/shape.h"

#define MACHINE_MAX_CPUS 254
#define MACHINE_MAX_NODES 64
#define MACHINE_MIN_MEMORY_BYTES (G_GUINT64_CONSTANT(128) << 20)
#define MACHINE_MAX_MEMORY_BYTES (G_GUINT64_CONSTANT(1) << 40)

/* The counts that describe a machine, as `machine`, --machine and a matrix spell them. */
#define SHAPE_COUNT_KEYS                                                                           \
    "nodes", "llcs", "cores", "threads", "memoryless_nodes", "cpuless_nodes", "possible_cpus"

/* Sets one of those from @text, which for "cores" may list each LLC's: "4+2". */
G_GNUC_WARN_UNUSED_RESULT
gboolean shape_set_count(VmShape *shape, const char *key, const char *text, GError **error);

/* Sets all the counts of @shape from a preset ("numa-8"), a number of CPUs ("4") or counts
 * ("nodes=2,llcs=2,cores=2,threads=2", where one left out is as low as it can be). */
G_GNUC_WARN_UNUSED_RESULT
gboolean shape_parse(const char *text, VmShape *shape, GError **error);

/* Gives @shape @cpus CPUs by changing its number of cores. Uneven LLCs become one in each node. */
G_GNUC_WARN_UNUSED_RESULT
gboolean shape_resize(VmShape *shape, guint cpus, GError **error);

/* Fails if the counts do not go together, or are too high. */
G_GNUC_WARN_UNUSED_RESULT
gboolean shape_check(const VmShape *shape, GError **error);

/* How many of @level ("node", "llc", "core" or "cpu") the whole machine has; 0 for another word. */
guint shape_count(const VmShape *shape, const char *level);

/* The presets' names. Free with g_strfreev(). */
char **shape_presets(void);

/* The CPUs of @shape that @text selects, as ascending guints. It is a comma-separated union of
 * "2", "0-3", "all", "last", "node N", "llc N", "core N", "thread N" and "part I/N". A term after
 * "not" is taken away instead. Free with g_array_unref(). */
GArray *shape_select_cpus(const VmShape *shape, const char *text, GError **error);
