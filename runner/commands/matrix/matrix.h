/* A matrix file, checked and written out as cells. Errors are RUNNER_ERROR_USAGE. */
#pragma once

#include "host/vm/vm.h"
#include "runner/base/location.h"
#include "runner/results/input/cell.h"
#include "runner/run/options.h"

#define MATRIX_MAX_CELLS 100000
#define MATRIX_MAX_REPEAT 1000

/* One value of an axis. */
typedef struct {
    char *name;
    char *value; /* a kernel spec, scheduler, machine or scenario for `run`; NULL for the default */
    char **args; /* a scheduler's, or NULL */
    char *claims;      /* a scheduler's, as --claims takes them, or NULL */
    gboolean in_suite; /* a scenario that came with `all`, a folder or a pattern */
    gboolean extra;    /* only `include` brought it in, so it is not multiplied with the rest */
    Location location; /* with no file for a default that is not written */
} Choice;

/* What a scenario takes on a topology. */
typedef struct {
    guint cpus;
    guint64 memory_bytes, duration_us;
    Scenario *scenario;
} Demand;

typedef struct {
    char *name;
    GPtrArray *choices[AXIS_COUNT]; /* Choice */
    GPtrArray *cells;               /* Cell: all first repeats, then all second ones, ... */
    char **options;                 /* for every `coldread run` */
    RunOptions parsed_options;
    guint64 timeout_us;  /* 0 to work it out for each cell */
    Accel accel;         /* that the options ask for */
    GHashTable *demands; /* see matrix_demand() */
    char *folder;        /* that its relative paths start from */
    struct YamlFile *file;
} Matrix;

Matrix *matrix_load(const char *path, GError **error);

/* From YAML or JSON @text, whose paths start from the working directory. */
Matrix *matrix_parse(const char *name, const char *text, GError **error);

void matrix_free(Matrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, matrix_free)

/* Both take a cell of @matrix, which owns what they return. */
const Choice *matrix_choice(const Matrix *matrix, const Cell *cell, Axis axis);
const Demand *matrix_demand(const Matrix *matrix, const Cell *cell);
