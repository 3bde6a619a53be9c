/* The runs under some result directories, and the cells that a matrix planned there. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/results/input/cell.h"

typedef struct History History;

typedef struct {
    char *title;      /* the matrix's name, or NULL */
    GPtrArray *cells; /* Cell: those of the cell lists, in their order, then any others by folder */
    gboolean has_cell_list;
    const History *history; /* the earlier nights that reports show, or NULL; borrowed */
} ResultSet;

/* Each matrix.json that is found adds its cells, with or without a result. A run
 * that is reached twice counts once. Names and folders are unique. */
ResultSet *result_set_scan(const char *const *dirs, GError **error);
void result_set_free(ResultSet *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultSet, result_set_free)

/* Fails, as bad usage, if another's file is in the cell list's way. Makes no folder. */
G_GNUC_WARN_UNUSED_RESULT gboolean cell_list_check(const char *dir, GError **error);

/* Writes the cell list, @dir/matrix.json. */
G_GNUC_WARN_UNUSED_RESULT
gboolean cell_list_save(const ResultSet *results, const char *dir, GError **error);

/* Writes the members that place @cell in a matrix into the open object. */
void cell_write_axes(JsonOut *out, const Cell *cell);

/* Writes an array with an object of just those for each of @cells. */
void cells_write_axes(JsonOut *out, const char *key, const GPtrArray *cells);
