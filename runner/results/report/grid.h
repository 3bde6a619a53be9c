/* Cells laid out with a row for each scenario, and a column for each kernel, scheduler and
 * topology. */
#pragma once

#include "runner/results/input/cell.h"

typedef struct {
    GPtrArray *rows;               /* Cell: the first of each row */
    GPtrArray *columns;            /* Cell: the first of each column */
    gboolean shown[AXIS_SCENARIO]; /* the axes that head the columns */
    GHashTable *squares;
} Grid;

/* Borrows the cells. */
Grid *grid_new(const GPtrArray *cells);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* The repeats at a place, or NULL. */
const GPtrArray *grid_square(const Grid *grid, guint row, guint column);

/* The repeat that stands for a square: a problem before one that is excused, then by verdict. */
const Cell *grid_square_worst(const GPtrArray *square);

/* "pass", "FAIL 2/5", "(fail)" where that is allowed, or "-" for NULL. */
char *grid_square_text(const GPtrArray *square);
