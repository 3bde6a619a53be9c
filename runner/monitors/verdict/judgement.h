/* What became of one expectation on one cgroup. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/scenario/expectation.h"

typedef enum { FIGURE_NUMBER, FIGURE_SHARE, FIGURE_US, FIGURE_RATIO } FigureUnit;

/* NaN stands for no bound. */
typedef struct {
    FigureUnit unit;
    double min, max;
} Limits;

/* Takes the bounds of @expectation, and fails if they are not written in @unit. */
G_GNUC_WARN_UNUSED_RESULT
gboolean limits_init(Limits *limits, const Expectation *expectation, FigureUnit unit,
                     GError **error);

/* How far @value lies inside the limits; negative if it lies outside. */
double limits_margin(const Limits *limits, double value);

typedef struct {
    const Expectation *expectation;
    Limits limits;
    char *cgroup; /* NULL for the machine, or for the workload as a whole */
    char *title;  /* "web cpu.some in phase squeezed" */
    double value; /* NaN if there is none */
    gboolean held;
    gboolean inconclusive; /* it did not hold, but that says nothing against the kernel */
    char *reason;          /* why it did not hold */
} Judgement;

/* An array that frees its Judgements. */
GPtrArray *judgements_new(void);

/* Judges @value. If it is NaN, @detail says why; otherwise @detail, unless it is NULL, adds to the
 * reason for a failure. */
Judgement *judgements_add(GPtrArray *judgements, const Expectation *expectation,
                          const Limits *limits, const char *cgroup, double value,
                          const char *detail);

/* Puts those that did not hold first, then those that came nearest to it. */
void judgements_sort(GPtrArray *judgements);

void judgement_write(const Judgement *judgement, JsonOut *out);
