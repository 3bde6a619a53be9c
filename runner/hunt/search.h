/* The scenarios in which a hunt looks for failures, and the account of their runs. They are made
 * up, or else they are repeats of one that the user gave. */
#pragma once

#include "runner/hunt/generate/generator.h"
#include "runner/hunt/store.h"
#include "runner/hunt/trial/trial.h"

/* The runs that one reason code has kept from being judged. */
typedef struct {
    char *code, *text; /* the text is that of the first */
    Verdict verdict;
    guint count;
    char *folder; /* of the first, below the hunt's; or NULL if it left no result */
} Obstacle;

/* Only search.c changes these members. */
typedef struct {
    guint counts[VERDICT_FAIL + 1];
    guint late;           /* of the broken runs: see TrialOutcome.only_late */
    GPtrArray *obstacles; /* Obstacle */
    char *first_folder;   /* of the first run that passed, or NULL */
    /* Why the search says nothing of the kernel, and the hunt's verdict for that; or NULL. */
    char *problem;
    Verdict problem_verdict;
    gboolean is_over;

    Generator *generator; /* NULL until the scheduler has loaded, or for a given scenario */
    Coverage *coverage;   /* of the runs that were watched to their end */
    NeedSet claims;
    GHashTable *operations; /* of the scheduler: whether each has run */
    struct SearchState *state;
} Search;

typedef struct {
    const TrialSite *site;
    Store *store;
    guint lanes;
    GeneratorSettings generator; /* but for its claims, if the options have none */
    const Draft *given;          /* or NULL */
} SearchSettings;

/* Borrows what @settings points to. */
Search *search_new(const SearchSettings *settings);
void search_free(Search *search);

/* Fills in @order, and returns its scenario. Both last until the lane's next report. NULL if there
 * is none just now. */
const Generated *search_next(Search *search, guint lane, TrialOrder *order);

/* Forgets a run, which the end of the hunt has cut off. */
void search_cancel(Search *search);

/* Counts the lane's run, and keeps its results unless it failed. */
G_GNUC_WARN_UNUSED_RESULT
gboolean search_report(Search *search, guint lane, const TrialOutcome *outcome, GError **error);

/* Sets the problem if too few runs were judged. */
void search_conclude(Search *search);

guint search_runs(const Search *search);

/* The names of the scheduler's operations, or of the features, that no run has had. Sorted. Free
 * with g_strfreev(). */
char **search_operations_missed(const Search *search);
char **search_features_missed(const Search *search);
