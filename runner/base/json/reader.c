#include "runner/base/json/reader.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "host/base/files.h"
#include "runner/base/error.h"

#define MAX_DEPTH 64
#define CHUNK_BYTES 16384

typedef gboolean (*Feed)(yajl_handle parser, FILE *file);

typedef struct {
    JsonNode *node;
    GString *key; /* of the member being read; kept from one container to the next */
} Level;

typedef struct {
    const JsonIn *how;
    Level levels[MAX_DEPTH];
    guint depth;
    guint ignored_depth; /* inside a container that is left out */
    JsonObject *root;
    JsonObject *omitted;
} JsonInState;

/* Whether to keep the value that begins now. */
static gboolean wanted(JsonInState *state)
{
    const JsonIn *how = state->how;
    if (state->ignored_depth || state->depth == 0)
        return FALSE;
    if (state->depth == 1) {
        const char *name = state->levels[0].key->str;
        return g_strcmp0(name, how->each) == 0 ||
               ((!how->only || g_strv_contains(how->only, name)) &&
                !(how->skip && g_strv_contains(how->skip, name)));
    }

    JsonNode *parent = state->levels[state->depth - 1].node;
    if (!how->max_items || !JSON_NODE_HOLDS_ARRAY(parent) ||
        json_array_get_length(json_node_get_array(parent)) < how->max_items)
        return TRUE;
    const char *name = state->levels[state->depth - 2].key->str;
    gint64 count = json_object_get_int_member_with_default(state->omitted, name, 0);
    json_object_set_int_member(state->omitted, name, count + 1);
    return FALSE;
}

static int add(JsonInState *state, JsonNode *node)
{
    Level *parent = &state->levels[state->depth - 1];
    gboolean streamed = state->depth == 2 && JSON_NODE_HOLDS_ARRAY(parent->node) &&
                        g_strcmp0(state->levels[0].key->str, state->how->each) == 0;
    if (streamed) {
        if (JSON_NODE_HOLDS_OBJECT(node))
            state->how->visit(json_node_get_object(node), state->how->data);
        json_node_unref(node);
    } else if (JSON_NODE_HOLDS_ARRAY(parent->node)) {
        json_array_add_element(json_node_get_array(parent->node), node);
    } else {
        json_object_set_member(json_node_get_object(parent->node), parent->key->str, node);
    }
    return TRUE;
}

/* Whether the value that begins now is a member with one of @names. */
static gboolean is_named(const JsonInState *state, const char *const *names)
{
    return !state->ignored_depth && state->depth > 0 &&
           g_strv_contains(names, state->levels[state->depth - 1].key->str);
}

static int on_null(void *state)
{
    return !wanted(state) || add(state, json_node_new(JSON_NODE_NULL));
}

static int on_boolean(void *state, int value)
{
    return !wanted(state) || add(state, json_node_init_boolean(json_node_alloc(), value));
}

static int on_number(void *state, const char *digits, size_t length)
{
    const char *const *only = ((JsonInState *)state)->how->only_numbers;
    if ((only && !is_named(state, only)) || !wanted(state))
        return TRUE;
    g_autofree char *text = g_strndup(digits, length);
    gint64 whole;
    if (!strpbrk(text, ".eE") &&
        g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole, NULL))
        return add(state, json_node_init_int(json_node_alloc(), whole));
    return add(state, json_node_init_double(json_node_alloc(), g_ascii_strtod(text, NULL)));
}

static int on_string(void *state, const unsigned char *bytes, size_t length)
{
    if (!wanted(state))
        return TRUE;
    g_autofree char *text = g_utf8_make_valid((const char *)bytes, length);
    return add(state, json_node_init_string(json_node_alloc(), text));
}

static int on_key(void *data, const unsigned char *bytes, size_t length)
{
    JsonInState *state = data;
    if (state->ignored_depth)
        return TRUE;
    GString *key = g_string_truncate(state->levels[state->depth - 1].key, 0);
    if (g_utf8_validate_len((const char *)bytes, length, NULL))
        g_string_append_len(key, (const char *)bytes, length);
    return TRUE;
}

static int open_container(JsonInState *state, JsonNodeType type)
{
    if (state->depth == MAX_DEPTH || (state->depth == 0 && type != JSON_NODE_OBJECT))
        return FALSE;
    const char *const *skip = type == JSON_NODE_ARRAY ? state->how->skip_arrays : NULL;
    if (state->depth > 0 && ((skip && is_named(state, skip)) || !wanted(state))) {
        state->ignored_depth++;
        return TRUE;
    }
    Level *level = &state->levels[state->depth++];
    level->key = level->key ? g_string_truncate(level->key, 0) : g_string_new("");
    level->node = json_node_new(type);
    if (type == JSON_NODE_OBJECT)
        json_node_take_object(level->node, json_object_new());
    else
        json_node_take_array(level->node, json_array_new());
    return TRUE;
}

static int on_object(void *state)
{
    return open_container(state, JSON_NODE_OBJECT);
}

static int on_array(void *state)
{
    return open_container(state, JSON_NODE_ARRAY);
}

static int on_end(void *data)
{
    JsonInState *state = data;
    if (state->ignored_depth) {
        state->ignored_depth--;
        return TRUE;
    }
    JsonNode *node = g_steal_pointer(&state->levels[--state->depth].node);
    if (state->depth > 0)
        return add(state, node);
    state->root = json_node_dup_object(node);
    json_node_unref(node);
    return TRUE;
}

static void state_clear(JsonInState *state)
{
    for (guint i = 0; i < MAX_DEPTH && state->levels[i].key; i++) {
        g_clear_pointer(&state->levels[i].node, json_node_unref);
        g_string_free(state->levels[i].key, TRUE);
    }
    g_clear_pointer(&state->root, json_object_unref);
    json_object_unref(state->omitted);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonInState, state_clear)

static gboolean parse(yajl_handle parser, const char *bytes, size_t length)
{
    return yajl_parse(parser, (const unsigned char *)bytes, length) == yajl_status_ok;
}

static gboolean feed_file(yajl_handle parser, FILE *file)
{
    char chunk[CHUNK_BYTES];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file));)
        if (!parse(parser, chunk, length))
            return FALSE;
    return TRUE;
}

/* Not through fgets(): a crash can leave NULs in a file, which would hide the line's end. */
static gboolean feed_line(yajl_handle parser, FILE *file)
{
    char chunk[CHUNK_BYTES];
    gboolean ok = TRUE;
    for (int byte = 0; byte != EOF && byte != '\n';) {
        size_t length = 0;
        while (length < sizeof chunk && (byte = getc_unlocked(file)) != EOF && byte != '\n')
            chunk[length++] = byte;
        ok = ok && parse(parser, chunk, length);
    }
    return ok;
}

static JsonObject *read_object(FILE *file, const JsonIn *how, Feed feed, GError **error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    g_auto(JsonInState) state = {.how = how, .omitted = json_object_new()};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &state);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    gboolean ok = feed(parser, file) && yajl_complete_parse(parser) == yajl_status_ok && state.root;
    yajl_free(parser);
    if (!ok) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN, "it is not a whole JSON object");
        return NULL;
    }
    if (json_object_get_size(state.omitted))
        json_object_set_object_member(state.root, "omitted", json_object_ref(state.omitted));
    return g_steal_pointer(&state.root);
}

JsonObject *json_in_file(const char *path, const JsonIn *how, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file) {
        files_fail(error, "read", path);
        return NULL;
    }
    JsonObject *object = read_object(file, how, feed_file, error);
    if (!object)
        g_prefix_error(error, "cannot read %s: ", path);
    return object;
}

JsonObject *json_in_line(FILE *file, const JsonIn *how, GError **error)
{
    return read_object(file, how, feed_line, error);
}

static JsonNode *member(JsonObject *object, const char *name)
{
    return object && name ? json_object_get_member(object, name) : NULL;
}

static GType type_of(JsonNode *node)
{
    return node ? json_node_get_value_type(node) : G_TYPE_INVALID;
}

static JsonObject *as_object(JsonNode *node)
{
    return node && JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
}

static const char *as_string(JsonNode *node)
{
    return type_of(node) == G_TYPE_STRING ? json_node_get_string(node) : NULL;
}

JsonObject *json_in_object(JsonObject *object, const char *name)
{
    return as_object(member(object, name));
}

const char *json_in_string(JsonObject *object, const char *name)
{
    return as_string(member(object, name));
}

double json_in_number(JsonObject *object, const char *name)
{
    JsonNode *node = member(object, name);
    GType type = type_of(node);
    double value = type == G_TYPE_INT64 || type == G_TYPE_DOUBLE ? json_node_get_double(node) : NAN;
    return isfinite(value) ? value : NAN;
}

gboolean json_in_bool(JsonObject *object, const char *name)
{
    JsonNode *node = member(object, name);
    return type_of(node) == G_TYPE_BOOLEAN && json_node_get_boolean(node);
}

guint json_in_length(JsonObject *object, const char *name)
{
    JsonNode *node = member(object, name);
    return node && JSON_NODE_HOLDS_ARRAY(node) ? json_array_get_length(json_node_get_array(node))
                                               : 0;
}

static JsonNode *element(JsonObject *object, const char *name, guint index)
{
    if (index >= json_in_length(object, name))
        return NULL;
    return json_array_get_element(json_object_get_array_member(object, name), index);
}

JsonObject *json_in_object_at(JsonObject *object, const char *name, guint index)
{
    return as_object(element(object, name, index));
}

const char *json_in_string_at(JsonObject *object, const char *name, guint index)
{
    return as_string(element(object, name, index));
}

GList *json_in_names(JsonObject *object)
{
    return object ? json_object_get_members(object) : NULL;
}
