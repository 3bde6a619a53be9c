/* Reads the values of a matrix's axes. */
#pragma once

#include "runner/base/yaml/yaml.h"
#include "runner/commands/matrix/matrix.h"

void choice_free(Choice *choice);

/* NULL if the axis has no such choice. */
Choice *choices_find(const Matrix *matrix, Axis axis, const char *name);

/* Fills an axis from @list. An item may stand for several choices: a folder of scenarios, or a
 * scheduler with argument sets. An empty list gives the default scheduler or topology. */
G_GNUC_WARN_UNUSED_RESULT
gboolean choices_read(Matrix *matrix, Axis axis, const YamlNode *list, GError **error);

/* For a value in an `include` rule: adds the names of the choices that @node stands for to @names,
 * which borrows them. Those that the axis lacks become extra choices of it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean choices_include(Matrix *matrix, Axis axis, const YamlNode *node, GPtrArray *names,
                         GError **error);
