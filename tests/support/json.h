/* Picks values out of JSON by a path such as "cgroups[path=web] psi cpu.some share": members
 * separated by spaces, each perhaps followed by [INDEX] or [MEMBER=VALUE]. A path that leads
 * nowhere fails the test, except in json_find(). */
#pragma once

#include <json-glib/json-glib.h>

JsonNode *json_parse(const char *text);
JsonNode *json_load(const char *path);

/* An array of the values on a file's lines. */
JsonNode *json_load_lines(const char *path);

JsonNode *json_find(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
double json_number(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
const char *json_text(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
gboolean json_truth(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
gboolean json_is_null(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
guint json_length(JsonNode *root, const char *path, ...) G_GNUC_PRINTF(2, 3);
