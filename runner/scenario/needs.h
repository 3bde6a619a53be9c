/* The policies that a scenario can need, and that a scheduler can claim to follow. */
#pragma once

#include <glib.h>

typedef enum {
    NEED_CGROUP_WEIGHT,
    NEED_CGROUP_MAX,
    NEED_NICE,
    NEED_PINNED_SHARES,
    NEED_LOW_LATENCY,
    NEED_COUNT,
} Need;

typedef guint NeedSet; /* a bit for each Need */

/* By Need, as a scenario spells them. Ends with NULL. */
extern const char *const need_names[NEED_COUNT + 1];

/* By Need: the member of sched_ext_ops whose presence claims it, or NULL if none does. */
extern const char *const need_operations[NEED_COUNT];

/* Reads names with commas between them, or "none" or "all". Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT gboolean needs_parse(const char *text, NeedSet *needs, GError **error);

/* What needs_parse() reads as @needs. Free it with g_free(). */
char *needs_text(NeedSet needs);
