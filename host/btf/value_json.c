#include "host/btf/value_parts.h"

#include <math.h>

static JsonNode *render(const TypedValue *value, guint depth, guint *budget);

static JsonNode *take_string(char *text)
{
    JsonNode *node = json_node_init_string(json_node_alloc(), text);
    g_free(text);
    return node;
}

static JsonNode *render_array(const ValueParts *parts, guint depth, guint *budget)
{
    g_autoptr(JsonArray) array = json_array_new();
    for (guint i = 0; i < parts->count; i++) {
        TypedValue element = value_part(parts, i, NULL, NULL);
        json_array_add_element(array, render(&element, depth + 1, budget));
        if (*budget == 0)
            return json_node_new(JSON_NODE_NULL);
    }
    return json_node_init_array(json_node_alloc(), array);
}

static void add_members(JsonObject *object, const ValueParts *parts, guint depth, guint *budget)
{
    for (guint i = 0; *budget > 0 && i < parts->count; i++) {
        const char *name;
        TypedValue member = value_part(parts, i, &name, NULL);
        if (*name) {
            g_autofree char *key = g_utf8_make_valid(name, -1);
            json_object_set_member(object, key, render(&member, depth + 1, budget));
            continue;
        }
        ValueParts inner = value_parts(&member);
        --*budget;
        if (inner.shape == VALUE_SHAPE_RECORD && depth < VALUE_DEPTH_MAX)
            add_members(object, &inner, depth + 1, budget);
    }
}

static JsonNode *render(const TypedValue *value, guint depth, guint *budget)
{
    if (*budget == 0 || --*budget == 0 || depth > VALUE_DEPTH_MAX)
        return json_node_new(JSON_NODE_NULL);

    ValueParts parts = value_parts(value);
    switch (parts.shape) {
    case VALUE_SHAPE_BYTES:
        return take_string(value_hex(&parts.value));
    case VALUE_SHAPE_BOOL:
        return json_node_init_boolean(json_node_alloc(), parts.bits != 0);
    case VALUE_SHAPE_SIGNED:
    case VALUE_SHAPE_UNSIGNED:
        if (parts.enumerator)
            return take_string(g_utf8_make_valid(parts.enumerator, -1));
        if (parts.shape == VALUE_SHAPE_UNSIGNED && parts.bits > G_MAXINT64)
            return take_string(g_strdup_printf("%" G_GUINT64_FORMAT, parts.bits));
        return json_node_init_int(json_node_alloc(), (gint64)parts.bits);
    case VALUE_SHAPE_FLOAT:
        if (isfinite(parts.number))
            return json_node_init_double(json_node_alloc(), parts.number);
        break;
    case VALUE_SHAPE_POINTER:
        return take_string(g_strdup_printf("0x%" G_GINT64_MODIFIER "x", parts.bits));
    case VALUE_SHAPE_TEXT:
        return take_string(g_strndup(parts.value.bytes, parts.count));
    case VALUE_SHAPE_ARRAY:
        return render_array(&parts, depth, budget);
    case VALUE_SHAPE_RECORD: {
        g_autoptr(JsonObject) object = json_object_new();
        add_members(object, &parts, depth, budget);
        return json_node_init_object(json_node_alloc(), object);
    }
    case VALUE_SHAPE_UNREADABLE:
        break;
    }
    return json_node_new(JSON_NODE_NULL);
}

JsonNode *typed_value_json(const TypedValue *value)
{
    guint budget = VALUE_PARTS_MAX;
    return render(value, 0, &budget);
}
