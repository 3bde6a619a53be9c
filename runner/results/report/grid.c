#include "runner/results/report/grid.h"

static char *column_key(const Cell *cell)
{
    return g_strjoin("\n", cell->axes[AXIS_KERNEL], cell->axes[AXIS_SCHEDULER],
                     cell->axes[AXIS_TOPOLOGY], NULL);
}

static char *square_key(const Cell *row, const Cell *column)
{
    g_autofree char *key = column_key(column);
    return g_strjoin("\n", key, row->axes[AXIS_SCENARIO], NULL);
}

Grid *grid_new(const GPtrArray *cells)
{
    Grid *grid = g_new0(Grid, 1);
    grid->rows = g_ptr_array_new();
    grid->columns = g_ptr_array_new();
    grid->squares =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = cells->pdata[i];
        if (g_hash_table_add(rows, cell->axes[AXIS_SCENARIO]))
            g_ptr_array_add(grid->rows, cell);
        if (g_hash_table_add(columns, column_key(cell))) {
            /* After the last column of the same kernel, if there is one. */
            guint place = grid->columns->len;
            for (guint c = 0; c < grid->columns->len; c++)
                if (g_str_equal(((Cell *)grid->columns->pdata[c])->axes[AXIS_KERNEL],
                                cell->axes[AXIS_KERNEL]))
                    place = c + 1;
            g_ptr_array_insert(grid->columns, place, cell);
        }
        for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
            grid->shown[axis] |= !g_str_equal(cell->axes[axis], AXIS_DEFAULT);

        g_autofree char *key = square_key(cell, cell);
        if (!g_hash_table_contains(grid->squares, key))
            g_hash_table_insert(grid->squares, g_strdup(key), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(grid->squares, key), cell);
    }
    return grid;
}

void grid_free(Grid *grid)
{
    g_ptr_array_unref(grid->rows);
    g_ptr_array_unref(grid->columns);
    g_hash_table_unref(grid->squares);
    g_free(grid);
}

const GPtrArray *grid_square(const Grid *grid, guint row, guint column)
{
    g_autofree char *key = square_key(grid->rows->pdata[row], grid->columns->pdata[column]);
    return g_hash_table_lookup(grid->squares, key);
}

const Cell *grid_square_worst(const GPtrArray *square)
{
    const Cell *worst = square->pdata[0];
    for (guint i = 1; i < square->len; i++) {
        const Cell *cell = square->pdata[i];
        if (cell_is_problem(cell) != cell_is_problem(worst) ? cell_is_problem(cell)
                                                            : cell->verdict > worst->verdict)
            worst = cell;
    }
    return worst;
}

char *grid_square_text(const GPtrArray *square)
{
    if (!square)
        return g_strdup("-");
    const Cell *worst = grid_square_worst(square);
    guint count = 0;
    for (guint i = 0; i < square->len; i++)
        count += g_str_equal(cell_state(square->pdata[i]), cell_state(worst));

    GString *text = g_string_new(cell_state(worst));
    if (cell_is_problem(worst))
        g_string_ascii_up(text);
    if (square->len > 1)
        g_string_append_printf(text, " %u/%u", count, square->len);
    if (cell_is_excused(worst))
        g_string_append_c(g_string_prepend_c(text, '('), ')');
    return g_string_free(text, FALSE);
}
