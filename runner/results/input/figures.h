/* The figures of a result.json, with PSI and every other metric in one form. */
#pragma once

#include "runner/base/json/reader.h"

/* What stands for the whole machine where a cgroup's path is expected. No path begins with "/". */
#define MACHINE_PATH "/"

/* The kind of a figure that a command gave, or of its elapsed time. */
#define FIGURE_REPORTED "reported"

typedef struct {
    const char *cgroup;
    double serial; /* NaN for the machine */
    const char *metric;
    const char *kind;   /* share, count, level, histogram or reported */
    const char *unit;   /* of @value: "share", "us", "bytes", a command's own, or "" */
    const char *better; /* lower, higher, or anything else for neither */
    const char *phase;  /* NULL for the whole run */
    double value;       /* NaN if it is absent */
    const char *absent; /* why, or NULL */
    JsonObject *all;    /* the object that @value came from, or NULL */
} Figure;

typedef void (*FigureVisit)(const Figure *figure, void *data);

/* Visits each metric of the machine and of each cgroup of the result in @folder: over the whole run
 * and then, if the run had more than one phase, over each. @head is the rest of the result. Keeps
 * one cgroup in memory at a time. */
void figures_of_run(JsonObject *head, const char *folder, FigureVisit visit, void *data);

/* Like figures_of_run(), but several times as fast, and with no head. It gives only the cgroup, the
 * metric, the phase and the value. */
void figures_skim(const char *folder, FigureVisit visit, void *data);

/* The kind, unit and direction of @metric. */
Figure figure_describe(JsonObject *head, const char *metric);

/* "412 us", "1523 ops/s". Free it with g_free(). */
char *figure_text(double value, const char *unit);

/* Whether this coldread knows the format of @result. Every released format must stay known. */
gboolean result_is_readable(JsonObject *result);

/* The result in @folder without its cgroups and subtests, and with long lists cut; NULL if it is
 * damaged. */
JsonObject *result_read_head(const char *folder);

/* Visits each object of the result's top-level array @name. */
void result_each(const char *folder, const char *name, JsonVisit visit, void *data);

/* A metric's `kind` in the result's metric_info. */
const char *result_metric_kind(JsonObject *head, const char *metric);

/* Whether a command reported it. Only its metric and its kind need be set. */
gboolean figure_is_commands(const Figure *figure);
