/* The two comparisons of --verify. Each starts from the sampler's read of the frozen, quiet guest,
 * adds what differs to @verification, and fails only if it cannot compare. */
#pragma once

#include "runner/run/private.h"
#include "runner/run/verify/verify.h"

typedef struct {
    char *path;
    double total_us[PSI_METRIC_COUNT]; /* as the guest printed them; NaN where not compared */
} GuestTotals;

struct Verification {
    GArray *guest;          /* GuestTotals */
    GPtrArray *differences; /* strings */
    guint compared;
    gboolean readers_compared;
};

/* Reads the guest again with the other reader. */
G_GNUC_WARN_UNUSED_RESULT
gboolean verify_readers(Run *run, Verification *verification, GError **error);

/* Resumes the guest, and has it print its pressure files. */
G_GNUC_WARN_UNUSED_RESULT
gboolean verify_totals(Run *run, Verification *verification, GError **error);
