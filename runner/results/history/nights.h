/* Sorts the runs under some folders into nights, keeping little of each run. */
#pragma once

#include "runner/results/input/result_set.h"

typedef struct {
    const char *test; /* from cell_test_name() */
    const char *source;
    const char *release; /* or NULL */
    guint repeat;
    Verdict verdict;
    gboolean has_subtests;
} NightRun;

typedef struct {
    GPtrArray *folders;     /* that hold it */
    GArray *runs;           /* NightRun */
    gint64 first_s, last_s; /* when its first and last runs started; 0 if that is not known */
} Night;

typedef struct {
    GPtrArray *nights;   /* Night, oldest first */
    GPtrArray *warnings; /* strings: what is damaged */
    GStringChunk *texts; /* holds the strings of the nights, so equal ones are one pointer */
} Nights;

/* Each of @dirs is a night, a shard of one, or a folder above such folders. Runs that follow one
 * another are one night until a cell comes again or half a day goes by. The runs of @except, which
 * may be NULL, are left out. Fails, as bad usage, only if one of @dirs is no folder. */
Nights *nights_find(const char *const *dirs, const ResultSet *except, GError **error);
void nights_free(Nights *nights);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nights, nights_free)

/* Sets @latest to the runs of the last night alone, if @results, which are those under @dirs, are
 * of several nights. Leaves it alone if they are shards, of which some may have run twice. */
G_GNUC_WARN_UNUSED_RESULT
gboolean nights_pick_latest(const char *const *dirs, const ResultSet *results, ResultSet **latest,
                            GError **error);
