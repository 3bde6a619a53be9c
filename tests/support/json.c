#include "tests/support/json.h"

#include "runner/base/text.h"
#include "tests/support/test.h"

JsonNode *json_parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    JsonNode *node = json_from_string(text, &error);
    ck_assert_msg(node, "not JSON (%s): %.300s", error ? error->message : "empty", text);
    return test_keep(node);
}

JsonNode *json_load(const char *path)
{
    return json_parse(test_read(path));
}

JsonNode *json_load_lines(const char *path)
{
    g_autoptr(JsonArray) array = json_array_new();
    g_auto(GStrv) lines = g_strsplit(test_read(path), "\n", -1);
    for (char **line = lines; *line && **line; line++)
        json_array_add_element(array, json_node_ref(json_parse(*line)));
    return test_keep(json_node_init_array(json_node_alloc(), array));
}

static JsonNode *member(JsonNode *node, const char *name)
{
    gboolean is_object = node && JSON_NODE_HOLDS_OBJECT(node);
    return is_object ? json_object_get_member(json_node_get_object(node), name) : NULL;
}

static gboolean holds_text(JsonNode *node)
{
    return JSON_NODE_HOLDS_VALUE(node) && json_node_get_value_type(node) == G_TYPE_STRING;
}

static gboolean reads_as(JsonNode *node, const char *wanted)
{
    if (!node)
        return FALSE;
    if (holds_text(node))
        return g_str_equal(json_node_get_string(node), wanted);
    g_autofree char *text = json_to_string(node, FALSE);
    return g_str_equal(text, wanted);
}

/* @selector is an index, which counts from the end if negative, or MEMBER=VALUE. */
static JsonNode *element(JsonNode *node, const char *selector)
{
    if (!node || !JSON_NODE_HOLDS_ARRAY(node))
        return NULL;
    JsonArray *array = json_node_get_array(node);
    gint64 length = json_array_get_length(array);
    g_auto(GStrv) pair = g_strsplit(selector, "=", 2);
    if (!pair[1]) {
        gint64 index = g_ascii_strtoll(selector, NULL, 10);
        index += index < 0 ? length : 0;
        return index >= 0 && index < length ? json_array_get_element(array, index) : NULL;
    }
    for (guint i = 0; i < length; i++) {
        if (reads_as(member(json_array_get_element(array, i), pair[0]), pair[1]))
            return json_array_get_element(array, i);
    }
    return NULL;
}

static JsonNode *follow(JsonNode *node, const char *path)
{
    while (*path) {
        gboolean bracket = *path == '[';
        size_t length = strcspn(path + bracket, bracket ? "]" : " [");
        g_autofree char *word = g_strndup(path + bracket, length);
        node = bracket ? element(node, word) : member(node, word);
        path += bracket + length;
        path += strspn(path, "] ");
    }
    return node;
}

static JsonNode *require(JsonNode *root, const char *path)
{
    JsonNode *node = follow(root, path);
    ck_assert_msg(node, "no \"%s\" in %.3000s", path, root ? json_to_string(root, FALSE) : "NULL");
    return node;
}

static JsonNode *require_value(JsonNode *root, const char *path, gboolean text)
{
    JsonNode *node = require(root, path);
    ck_assert_msg(JSON_NODE_HOLDS_VALUE(node) && holds_text(node) == text, "\"%s\" is %.300s", path,
                  json_to_string(node, FALSE));
    return node;
}

JsonNode *json_find(JsonNode *root, const char *path, ...)
{
    return follow(root, test_keep(TEXT_FORMAT_REST(path)));
}

double json_number(JsonNode *root, const char *path, ...)
{
    return json_node_get_double(require_value(root, test_keep(TEXT_FORMAT_REST(path)), FALSE));
}

const char *json_text(JsonNode *root, const char *path, ...)
{
    return json_node_get_string(require_value(root, test_keep(TEXT_FORMAT_REST(path)), TRUE));
}

gboolean json_truth(JsonNode *root, const char *path, ...)
{
    return json_node_get_boolean(require_value(root, test_keep(TEXT_FORMAT_REST(path)), FALSE));
}

gboolean json_is_null(JsonNode *root, const char *path, ...)
{
    return JSON_NODE_HOLDS_NULL(require(root, test_keep(TEXT_FORMAT_REST(path))));
}

guint json_length(JsonNode *root, const char *path, ...)
{
    JsonNode *node = require(root, test_keep(TEXT_FORMAT_REST(path)));
    if (JSON_NODE_HOLDS_OBJECT(node))
        return json_object_get_size(json_node_get_object(node));
    ck_assert_msg(JSON_NODE_HOLDS_ARRAY(node), "\"%s\" has no length", path);
    return json_array_get_length(json_node_get_array(node));
}
