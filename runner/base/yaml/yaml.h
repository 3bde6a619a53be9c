/* A YAML file that a person wrote, as a tree whose nodes know where they came from.
 *
 * Aliases and merge keys are resolved. Every error is a RUNNER_ERROR_USAGE that starts with
 * "file:line:column: ". Nodes, and the strings that the getters return, belong to the YamlFile. */
#pragma once

#include "runner/base/location.h"
#include "runner/base/text.h"

#define YAML_MAX_BYTES (16U << 20)
#define YAML_MAX_DEPTH 64
#define YAML_MAX_NODES 1000000 /* an alias counts as all that it stands for */

typedef enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } YamlKind;

typedef struct YamlNode YamlNode;

struct YamlNode {
    YamlKind kind;
    Location location;
    const char *text; /* of a scalar; "" for any other kind */
    gboolean quoted;
    guint count;            /* of a list's items or a map's members */
    const YamlNode **items; /* a list's items, or a map's values, in the order written */
    const YamlNode **keys;  /* a map's keys, which are scalars */
};

typedef struct YamlFile YamlFile;

/* Both take one document in UTF-8, or in UTF-16 with a byte order mark. @name stands for the
 * file in messages. A @size of -1 means that @text ends with a NUL. */
YamlFile *yaml_file_load(const char *path, GError **error);
YamlFile *yaml_file_parse(const char *name, const char *text, gssize size, GError **error);
void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)

/* Never NULL: an empty file has a YAML_NULL. */
const YamlNode *yaml_file_root(const YamlFile *file);

/* The source, as UTF-8 with no byte order mark. */
const char *yaml_file_text(const YamlFile *file);

/* The errors of location.h, at @node. */
#define yaml_fail(node, ...) location_fail((node)->location, __VA_ARGS__)
#define yaml_set_error(node, ...) location_set_error((node)->location, __VA_ARGS__)
#define yaml_locate(node, error) location_prefix_error((node)->location, error)
#define yaml_fail_unknown(node, ...) location_fail_unknown((node)->location, __VA_ARGS__)

/* The value of @key; NULL if there is none, or if @map is NULL or no map. */
const YamlNode *yaml_get(const YamlNode *map, const char *key);

/* Likewise, but its absence is an error. */
const YamlNode *yaml_require(const YamlNode *map, const char *key, GError **error);

/* Checks that @node is a map, all of whose keys are among the NULL-terminated @known. NULL and
 * YAML_NULL pass, as empty maps. A NULL @known allows any key. */
G_GNUC_WARN_UNUSED_RESULT
gboolean yaml_check_map(const YamlNode *node, const char *const *known, GError **error);

/* View any node as a list: NULL and YAML_NULL are empty, and a scalar or a map is its own only
 * item. */
guint yaml_length(const YamlNode *node);
const YamlNode *yaml_item(const YamlNode *node, guint index);

/* Getters. Given a NULL @node they succeed and leave @out alone, so an optional key is one call:
 *     yaml_duration(yaml_get(map, "timeout"), &timeout_us, error)
 * See units.h for the forms that they take. */
gboolean yaml_string(const YamlNode *node, const char **out, GError **error);
gboolean yaml_bool(const YamlNode *node, gboolean *out, GError **error);
gboolean yaml_int(const YamlNode *node, gint64 min, gint64 max, gint64 *out, GError **error);
gboolean yaml_uint(const YamlNode *node, guint min, guint max, guint *out, GError **error);
gboolean yaml_duration(const YamlNode *node, guint64 *out_us, GError **error);
gboolean yaml_size(const YamlNode *node, guint64 *out_bytes, GError **error);
gboolean yaml_share(const YamlNode *node, double *out, GError **error);

/* The index of the scalar among the NULL-terminated @choices. @what names it in the error. */
gboolean yaml_choice(const YamlNode *node, const char *what, const char *const *choices, guint *out,
                     GError **error);

/* A list of scalars, or one. Free @out with g_strfreev(). */
gboolean yaml_strings(const YamlNode *node, char ***out, GError **error);
