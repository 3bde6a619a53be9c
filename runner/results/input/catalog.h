/* The runs under some result directories, and the cells that a matrix planned there. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/results/input/cell.h"

typedef struct {
    char *title;      /* the matrix's name, or NULL */
    GPtrArray *cells; /* Cell: those of the plans, in their order, then any others by folder */
} Catalog;

/* Each matrix.json that is found adds its cells, with or without a result. A run
 * that is reached twice counts once. Names and folders are unique. */
Catalog *catalog_scan(const char *const *dirs, GError **error);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Fails, as bad usage, if a file that is not coldread's is in the plan's way. Makes no folder. */
G_GNUC_WARN_UNUSED_RESULT gboolean catalog_check_plan(const char *dir, GError **error);

/* Writes the plan, @dir/matrix.json. */
G_GNUC_WARN_UNUSED_RESULT
gboolean catalog_save_plan(const Catalog *catalog, const char *dir, GError **error);

/* Writes the members that place @cell in a matrix into the open object. */
void catalog_write_cell(JsonOut *out, const Cell *cell);
