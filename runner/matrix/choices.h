/* Reads the values of a matrix's axes. */
#pragma once

#include "runner/matrix/matrix.h"

void choice_free(Choice *choice);
Choice *choices_find(const Matrix *matrix, Axis axis, const char *name);

/* Adds what @node stands for to the axis: one choice, or several for a folder of scenarios or a
 * scheduler with argument sets. A NULL @node is the default scheduler or topology. */
G_GNUC_WARN_UNUSED_RESULT
gboolean choices_add(Matrix *matrix, Axis axis, const YamlNode *node, GError **error);
