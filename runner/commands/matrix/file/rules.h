/* Multiplies a matrix's axes into cells, and applies its rules. */
#pragma once

#include "runner/base/yaml/yaml.h"
#include "runner/commands/matrix/matrix.h"

/* Fills the cells of @matrix, whose axes have been read, from the keys `exclude`, `include`,
 * `allow_failure` and `repeat` of @root. */
G_GNUC_WARN_UNUSED_RESULT
gboolean rules_make_cells(Matrix *matrix, const YamlNode *root, GError **error);
