/* Which features scenarios have had, alone and in pairs. A feature is the GQuark of its name, such
 * as "kind spin" or "step move". A set of them is a GArray without repeats. */
#pragma once

#include <glib.h>

typedef struct Coverage Coverage;

Coverage *coverage_new(void);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

GArray *features_new(void);
void features_add(GArray *features, GQuark feature);

/* Counts a scenario that has @features. */
void coverage_add(Coverage *coverage, const GArray *features);

/* Notes that @feature could not be added to a scenario with @others. A pair that is refused often
 * stops being new, since some pairs cannot occur. */
void coverage_refuse(Coverage *coverage, GQuark feature, const GArray *others);

/* The share of the pairs of @feature with itself and with @others that are new, from 0 to 1. */
double coverage_novelty(const Coverage *coverage, GQuark feature, const GArray *others);

/* How many scenarios had both. With the same feature twice, how many had that. */
guint coverage_count(const Coverage *coverage, GQuark feature, GQuark other);

/* How many pairs of two different features have occurred. */
guint coverage_pairs(const Coverage *coverage);
