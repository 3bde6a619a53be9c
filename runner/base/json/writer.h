/* Writes JSON as a stream. A tree of nodes would take too long to build at each freeze, and too
 * much memory with 10,000 cgroups. @key is NULL at the top and inside an array. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

typedef struct JsonOut JsonOut;

/* Borrows @file. Containers nested less than @pretty_depth deep get a line for each member; with
 * 0, each top-level value is one line. */
JsonOut *json_out_new(FILE *file, guint pretty_depth);
void json_out_free(JsonOut *out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonOut, json_out_free)

void json_out_object(JsonOut *out, const char *key);
void json_out_array(JsonOut *out, const char *key);
void json_out_end(JsonOut *out);

/* Invalid UTF-8 is replaced. A NULL string, a NaN and an infinity are written as null. */
void json_out_string(JsonOut *out, const char *key, const char *value);
void json_out_strings(JsonOut *out, const char *key, const char *const *values);
void json_out_string_array(JsonOut *out, const char *key, const GPtrArray *values);
void json_out_int(JsonOut *out, const char *key, gint64 value);
void json_out_uint(JsonOut *out, const char *key, guint64 value);
void json_out_number(JsonOut *out, const char *key, double value);
void json_out_bool(JsonOut *out, const char *key, gboolean value);
void json_out_null(JsonOut *out, const char *key);
void json_out_node(JsonOut *out, const char *key, JsonNode *node);
