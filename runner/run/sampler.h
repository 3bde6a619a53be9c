/* Reads the pressure of a cgroup subtree at each freeze, keeps guest time, and folds both into a
 * ledger. */
#pragma once

#include "host/psi/clock.h"
#include "runner/run/ledger/ledger.h"

typedef struct {
    Target *target;
    CgroupTree *tree;
    GuestClock clock;
    PsiReader *psi; /* NULL if the kernel has no PSI */
    char *psi_absent;

    /* The latest read. */
    const GPtrArray *walk;
    GPtrArray *readings; /* a PsiReading for each cgroup of the walk, and perhaps spare ones */
    PsiReading *machine;
    guint64 clock_ns;
    gboolean torn;

    guint count, retried, torn_count;
    guint unwritten; /* freezes that only ended a window, and are not in @count */
    Histogram pause, read;
} Sampler;

Sampler *sampler_new(Target *target, const char *root, GError **error);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Marks the PSI metrics that this kernel does not keep. */
void sampler_declare_absent(const Sampler *sampler, Ledger *ledger);

/* With the guest frozen. The guest's clock is known to have reached @at_least_ns. */
G_GNUC_WARN_UNUSED_RESULT
gboolean sampler_read(Sampler *sampler, guint64 at_least_ns, GError **error);

/* Folds the latest read into @ledger, whose freeze has begun. @previous_ns is the clock of the
 * read before, and @duration_us how long the run should last, or 0. */
void sampler_fold(Sampler *sampler, Ledger *ledger, guint64 previous_ns, guint64 duration_us);
