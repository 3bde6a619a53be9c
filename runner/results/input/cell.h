/* One run among many: where it stands in a matrix, and how it ended. */
#pragma once

#include "runner/base/error.h"

#include "runner/base/inventory/inventory.h"
#include "runner/base/json/reader.h"

typedef enum { AXIS_KERNEL, AXIS_SCHEDULER, AXIS_TOPOLOGY, AXIS_SCENARIO, AXIS_COUNT } Axis;

/* In the order of Axis, then NULL. They are also the keys of the labels that a cell's run gets. */
extern const char *const axis_names[AXIS_COUNT + 1];

/* The scheduler or topology of a cell that leaves the scenario's own in place. */
#define AXIS_DEFAULT "default"

/* What a damaged file does not tell. */
#define AXIS_UNKNOWN "unknown"

typedef struct {
    char *name;
    char *folder; /* relative to the result directory */
    char *axes[AXIS_COUNT];
    char *scheduler_file; /* outside a matrix, if it has one: "mine" for ./mine.bpf.o */
    guint repeat;         /* from 1 */
    gboolean allow_failure;
    gboolean is_left_over; /* a matrix ran it, but the cell list beside it does not have it */

    char *source;    /* the folder that holds its result; NULL while it is missing */
    Verdict verdict; /* VERDICT_BROKEN while it is missing */
    GPtrArray *reasons;
    char *fingerprint; /* of what the matrix ran, or NULL */
    char *reproduce;
    double wall_us;
    char *started; /* "2026-01-31T03:00:00Z", or NULL */
    char *release; /* of the kernel, or NULL */
    /* What a reader should know whatever the verdict: its warnings, then the commands that had to
     * be stopped. */
    GPtrArray *notes;
    gboolean is_damaged; /* its result cannot be read */
    /* Whether there is anything for commands.h to read. */
    struct {
        gboolean have_subtests, have_figures, have_failed;
    } commands;
} Cell;

/* A cell of a matrix, with no result yet. */
Cell *cell_new(const char *const axes[AXIS_COUNT], guint repeat);
void cell_free(Cell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cell, cell_free)

/* The run whose result.json is in @source. A damaged result makes a broken cell. Unless it came
 * from a matrix, it is named @fallback_name. NULL if the file is some other program's. */
Cell *cell_read(const char *source, const char *fallback_name);

/* Moves the outcome of @found into @cell. */
void cell_take_outcome(Cell *cell, Cell *found);

/* Its axes, joined by "/": the same for each of its repeats, on every night. A scheduler
 * goes by its file, because it has no other name on a night when it does not load. */
char *cell_test_name(const Cell *cell);

/* In Unix time; 0 if it is not known. */
gint64 cell_started_s(const Cell *cell);

/* One of a result's `commands`: "stress-ng in web (stress-ng --switch 1)". */
char *command_describe(JsonObject *command);

/* Its verdict's name, or "missing". */
const char *cell_state(const Cell *cell);

/* It passed or failed, so its figures can be compared. */
gboolean cell_is_judged(const Cell *cell);

/* It failed or broke, and the matrix allows that. */
gboolean cell_is_excused(const Cell *cell);

/* It failed, broke or is missing, with no excuse. */
gboolean cell_is_problem(const Cell *cell);

/* Its first reason, or "". */
const char *cell_reason(const Cell *cell);

/* The verdict of @cells together. An excused cell counts as a pass. */
Verdict cells_verdict(const GPtrArray *cells);

/* "12 pass, 1 fail, 2 allowed to fail". */
char *cells_summary(const GPtrArray *cells);
