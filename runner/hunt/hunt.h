/* Searches for failures, and confirms and shrinks each, on a pool of machines and within a time.
 * Use it before the process has any thread. */
#pragma once

#include "runner/hunt/finding/finding.h"
#include "runner/hunt/search.h"

typedef struct Hunt Hunt;

typedef struct {
    const Kernel *kernel;
    const RunOptions *options;
    const char *dir;
    guint parallel;
    gint64 started_us, budget_us; /* on the monotonic clock */
    guint64 disk_limit_bytes;
    guint64 seed;
    guint shard;
    const char *machine; /* see GeneratorSettings */
    const Draft *given;  /* the scenario to shrink, or NULL to make scenarios up */
    const GArray *known; /* KnownFailure, or NULL */

    /* The first is called when a finding is new or has changed its stage, and the second several
     * times a second. */
    void (*on_news)(const Hunt *hunt, const Finding *finding, void *data);
    void (*on_tick)(const Hunt *hunt, void *data);
    void *data;
} HuntSettings;

/* Only hunt.c changes these members. */
struct Hunt {
    HuntSettings settings;
    const TrialSite *site;
    Store *store;
    Search *search;
    GPtrArray *findings;
    guint unkept;     /* failures of further kinds, after there were too many findings to keep */
    gint64 search_us; /* the time of the search's runs, over all lanes */
    int signal;       /* that interrupted it, or 0 */
    struct HuntState *state;
};

/* Borrows what @settings points to. */
Hunt *hunt_new(const HuntSettings *settings, GError **error);
void hunt_free(Hunt *hunt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hunt, hunt_free)

/* Fails only if results cannot be stored. */
G_GNUC_WARN_UNUSED_RESULT gboolean hunt_run(Hunt *hunt, GError **error);

gint64 hunt_elapsed_us(const Hunt *hunt);
guint hunt_finding_count(const Hunt *hunt);
Verdict hunt_verdict(const Hunt *hunt);

/* The user's entry for the failure called @name, or NULL. */
const KnownFailure *hunt_find_known(const Hunt *hunt, const char *name);
