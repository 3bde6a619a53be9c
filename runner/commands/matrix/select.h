/* Picks cells out of a matrix. The arrays that come back borrow their cells, and keep their order.
 * Errors are RUNNER_ERROR_USAGE. */
#pragma once

#include "runner/commands/matrix/matrix.h"

/* Those whose name holds a match for one of the glob @patterns; all, if that is NULL. */
GPtrArray *select_matching(const GPtrArray *cells, const char *const *patterns, GError **error);

/* Those with exactly these @names. */
GPtrArray *select_named(const GPtrArray *cells, const char *const *names, GError **error);

/* Reads "I/N". */
G_GNUC_WARN_UNUSED_RESULT
gboolean select_parse_shard(const char *shard, guint *index, guint *count, GError **error);

/* The shard "I/N", which may be empty. Shards differ by at most one cell, and long scenarios are
 * spread among them. */
GPtrArray *select_shard(const Matrix *matrix, const GPtrArray *cells, const char *shard,
                        GError **error);
