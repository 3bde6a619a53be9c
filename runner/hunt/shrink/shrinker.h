/* Searches for a smaller scenario that still fails. It proposes candidates, several at a time if
 * need be, and is told of each whether it failed. It runs nothing itself. */
#pragma once

#include "runner/scenario/draft/draft.h"
#include "runner/scenario/scenario.h"

typedef struct {
    const char *folder; /* that relative paths start from */
    const ScenarioOverrides *overrides;
    guint64 least_duration_us;
    gboolean drops_names; /* of work that nothing refers to, without trying that */
} ShrinkRules;

typedef struct {
    Draft *draft;
    char *text;
    char *key;        /* of its edit */
    guint generation; /* of the best scenario when it was proposed */
} Candidate;

void candidate_free(Candidate *candidate);

typedef struct Shrinker Shrinker;

/* Copies @draft, which must load, and @rules. If that scenario would starve no task under a sound
 * scheduler, then neither does any candidate. */
Shrinker *shrinker_new(const Draft *draft, const ShrinkRules *rules);
void shrinker_free(Shrinker *shrinker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shrinker, shrinker_free)

/* NULL if there is none until the others have been reported. With no others, the search is over. */
Candidate *shrinker_propose(Shrinker *shrinker);

/* Whether the best scenario has changed since @candidate was proposed. */
gboolean shrinker_is_stale(const Shrinker *shrinker, const Candidate *candidate);

/* Takes @candidate. TRUE if it is the new best. One that is stale but @may_fail is proposed again,
 * as an edit of the new best. */
gboolean shrinker_report(Shrinker *shrinker, Candidate *candidate, gboolean may_fail);

/* Every scenario that has been the best, as Drafts, from the first. */
const GPtrArray *shrinker_history(const Shrinker *shrinker);
