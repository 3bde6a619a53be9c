#include "runner/commands/matrix/file/rules.h"

#include <string.h>

#include "runner/commands/matrix/file/choices.h"

/* A value of each axis, before repeats. */
typedef struct {
    const char *axes[AXIS_COUNT];
    gboolean allow_failure;
} Combination;

/* For each axis, some names of its choices. */
typedef struct {
    GPtrArray *names[AXIS_COUNT];
} Selection;

static void selection_clear(Selection *selection)
{
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_clear_pointer(&selection->names[axis], g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* Adds the names of the choices that match @pattern, or with NULL the ordinary
 * ones. Returns whether there were any. */
static gboolean select_names(const GPtrArray *choices, const char *pattern, GPtrArray *names)
{
    guint before = names->len;
    for (guint i = 0; i < choices->len; i++) {
        const Choice *choice = choices->pdata[i];
        if (pattern ? g_pattern_match_simple(pattern, choice->name) : !choice->extra)
            g_ptr_array_add(names, choice->name);
    }
    return names->len > before;
}

static gboolean read_rule_item(Matrix *matrix, Axis axis, const YamlNode *item, gboolean including,
                               GPtrArray *names, GError **error)
{
    if (select_names(matrix->choices[axis], item->text, names))
        return TRUE;
    /* Only scenarios can be found by a glob. */
    if (including && (axis == AXIS_SCENARIO || !strpbrk(item->text, "*?")))
        return choices_include(matrix, axis, item, names, error);
    if (item->kind != YAML_SCALAR)
        return yaml_fail(item, error, "this rule takes a %s by its name, or by a glob",
                         axis_names[axis]);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    select_names(matrix->choices[axis], "*", known);
    g_ptr_array_add(known, NULL);
    return yaml_fail_unknown(item, axis_names[axis], item->text, (const char *const *)known->pdata,
                             error);
}

/* A rule maps axes to patterns. One that is @including may also bring in new values, and takes the
 * ordinary ones of an axis that it leaves out; any other rule takes all. */
static gboolean read_rule(Matrix *matrix, const YamlNode *rule, gboolean including,
                          Selection *selection, GError **error)
{
    if (!yaml_check_map(rule, axis_names, error))
        return FALSE;
    if (rule && rule->count == 0)
        return yaml_fail(rule, error, "a rule needs a kernel, scheduler, topology or scenario");
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        GPtrArray *names = selection->names[axis] = g_ptr_array_new();
        const YamlNode *list = yaml_get(rule, axis_names[axis]);
        if (!list)
            select_names(matrix->choices[axis], including ? NULL : "*", names);
        else if (yaml_length(list) == 0)
            return yaml_fail(list, error, "\"%s\" needs a value", axis_names[axis]);
        for (guint i = 0; i < yaml_length(list); i++)
            if (!read_rule_item(matrix, axis, yaml_item(list, i), including, names, error))
                return FALSE;
    }
    return TRUE;
}

static gboolean fail_too_many(const YamlNode *node, GError **error)
{
    return yaml_fail(node, error, "a matrix can have at most %d cells", MATRIX_MAX_CELLS);
}

/* Adds the product of what @rule includes; with NULL, that of the axes. */
static gboolean add_combinations(Matrix *matrix, const YamlNode *rule, GArray *combinations,
                                 GError **error)
{
    g_auto(Selection) selection = {0};
    if (!read_rule(matrix, rule, TRUE, &selection, error))
        return FALSE;
    double count = 1;
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        count *= selection.names[axis]->len;
    if (combinations->len + count > MATRIX_MAX_CELLS)
        return fail_too_many(rule ? rule : yaml_file_root(matrix->file), error);

    for (guint i = 0; i < count; i++) {
        /* Counts through the product, with the last axis changing fastest. */
        Combination combination = {0};
        guint rest = i;
        for (guint axis = AXIS_COUNT; axis-- > 0;) {
            const GPtrArray *names = selection.names[axis];
            combination.axes[axis] = names->pdata[rest % names->len];
            rest /= names->len;
        }
        g_array_append_val(combinations, combination);
    }
    return TRUE;
}

typedef enum { RULE_EXCLUDE, RULE_ALLOW_FAILURE } RuleKind;

static gboolean apply_rules(Matrix *matrix, const YamlNode *rules, RuleKind kind,
                            GArray *combinations, GError **error)
{
    for (guint r = 0; r < yaml_length(rules); r++) {
        g_auto(Selection) selection = {0};
        if (!read_rule(matrix, yaml_item(rules, r), FALSE, &selection, error))
            return FALSE;
        guint kept = 0;
        for (guint i = 0; i < combinations->len; i++) {
            Combination combination = g_array_index(combinations, Combination, i);
            gboolean selected = TRUE;
            for (Axis axis = 0; selected && axis < AXIS_COUNT; axis++)
                selected = g_ptr_array_find(selection.names[axis], combination.axes[axis], NULL);
            combination.allow_failure |= selected;
            if (!selected || kind == RULE_ALLOW_FAILURE)
                g_array_index(combinations, Combination, kept++) = combination;
        }
        g_array_set_size(combinations, kept);
    }
    return TRUE;
}

static gboolean read_combinations(Matrix *matrix, const YamlNode *root, GArray *combinations,
                                  GError **error)
{
    const YamlNode *include = yaml_get(root, "include");
    if (!add_combinations(matrix, NULL, combinations, error) ||
        !apply_rules(matrix, yaml_get(root, "exclude"), RULE_EXCLUDE, combinations, error))
        return FALSE;
    for (guint i = 0; i < yaml_length(include); i++)
        if (!add_combinations(matrix, yaml_item(include, i), combinations, error))
            return FALSE;
    if (combinations->len == 0)
        return yaml_fail(yaml_get(root, "exclude"), error, "this excludes every cell");
    return apply_rules(matrix, yaml_get(root, "allow_failure"), RULE_ALLOW_FAILURE, combinations,
                       error) &&
           apply_rules(matrix, yaml_get(root, "allow-failure"), RULE_ALLOW_FAILURE, combinations,
                       error);
}

gboolean rules_make_cells(Matrix *matrix, const YamlNode *root, GError **error)
{
    guint repeats = 1;
    g_autoptr(GArray) combinations = g_array_new(FALSE, FALSE, sizeof(Combination));
    if (!yaml_uint(yaml_get(root, "repeat"), 1, MATRIX_MAX_REPEAT, &repeats, error) ||
        !read_combinations(matrix, root, combinations, error))
        return FALSE;
    if ((guint64)combinations->len * repeats > MATRIX_MAX_CELLS)
        return fail_too_many(yaml_get(root, "repeat"), error);

    /* Repeats go outermost, so that a host that gets busier weighs on all sides of a comparison. */
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < combinations->len * repeats; i++) {
        const Combination *combination =
            &g_array_index(combinations, Combination, i % combinations->len);
        g_autoptr(Cell) cell = cell_new(combination->axes, i / combinations->len + 1);
        cell->allow_failure = combination->allow_failure;
        const Cell *same = g_hash_table_lookup(seen, cell->name);
        if (same && g_str_equal(same->folder, cell->folder))
            continue;
        if (same)
            return yaml_fail(root, error,
                             "two cells would be called \"%s\"; take the / or @ out of a \"name:\"",
                             cell->name);
        g_hash_table_insert(seen, cell->name, cell);
        g_ptr_array_add(matrix->cells, g_steal_pointer(&cell));
    }
    return TRUE;
}
