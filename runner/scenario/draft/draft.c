#include "runner/scenario/draft/draft.h"

#include "runner/base/yaml/yaml.h"

static Draft *node_new(Draft pattern)
{
    pattern.children = g_ptr_array_new();
    return g_memdup2(&pattern, sizeof pattern);
}

static Draft *from_yaml(const YamlNode *node)
{
    static const DraftKind kinds[] = {[YAML_NULL] = DRAFT_NULL,
                                      [YAML_SCALAR] = DRAFT_SCALAR,
                                      [YAML_LIST] = DRAFT_LIST,
                                      [YAML_MAP] = DRAFT_MAP};
    Draft *draft = node_new((Draft){.kind = kinds[node->kind],
                                    .text = node->kind == YAML_SCALAR ? g_strdup(node->text) : NULL,
                                    .quoted = node->quoted});
    for (guint i = 0; i < node->count; i++) {
        Draft *child = draft_insert(draft, -1, from_yaml(node->items[i]));
        child->key = node->kind == YAML_MAP ? g_strdup(node->keys[i]->text) : NULL;
    }
    return draft;
}

Draft *draft_parse(const char *text, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_parse("draft", text, -1, error);
    return file ? from_yaml(yaml_file_root(file)) : NULL;
}

Draft *draft_new(const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    g_autoptr(GError) error = NULL;
    Draft *draft = draft_parse(text, &error);
    g_assert_no_error(error);
    return draft;
}

Draft *draft_copy(const Draft *draft)
{
    Draft *copy = node_new((Draft){.kind = draft->kind,
                                   .key = g_strdup(draft->key),
                                   .text = g_strdup(draft->text),
                                   .quoted = draft->quoted,
                                   .id = draft->id});
    for (guint i = 0; i < draft->children->len; i++)
        draft_insert(copy, -1, draft_copy(draft_child(draft, i)));
    return copy;
}

static void detach(Draft *draft)
{
    if (draft->parent)
        g_ptr_array_remove(draft->parent->children, draft);
    draft->parent = NULL;
}

void draft_free(Draft *draft)
{
    detach(draft);
    for (guint i = 0; i < draft->children->len; i++) {
        draft_child(draft, i)->parent = NULL;
        draft_free(draft_child(draft, i));
    }
    g_ptr_array_unref(draft->children);
    g_free(draft->key);
    g_free(draft->text);
    g_free(draft);
}

Draft *draft_get(const Draft *map, const char *key)
{
    for (guint i = 0; map && i < map->children->len; i++)
        if (g_strcmp0(draft_child(map, i)->key, key) == 0)
            return draft_child(map, i);
    return NULL;
}

const char *draft_get_text(const Draft *map, const char *key)
{
    const Draft *value = draft_get(map, key);
    return value ? value->text : NULL;
}

Draft *draft_insert(Draft *parent, int index, Draft *child)
{
    detach(child);
    child->parent = parent;
    g_ptr_array_insert(parent->children, index, child);
    return child;
}

Draft *draft_put(Draft *map, const char *key, Draft *child)
{
    char *own_key = g_strdup(key);
    detach(child);
    Draft *old = draft_get(map, own_key);
    guint index = map->children->len;
    if (old) {
        g_ptr_array_find(map->children, old, &index);
        draft_free(old);
    }
    g_free(child->key);
    child->key = own_key;
    return draft_insert(map, (int)index, child);
}

void draft_remove(Draft *map, const char *key)
{
    Draft *value = draft_get(map, key);
    if (value)
        draft_free(value);
}

GPtrArray *draft_nodes(const Draft *draft)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_ptr_array_add(nodes, (Draft *)draft);
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_extend(nodes, ((Draft *)nodes->pdata[i])->children, NULL, NULL);
    return nodes;
}

void draft_number(Draft *draft)
{
    g_autoptr(GPtrArray) nodes = draft_nodes(draft);
    guint last = 0;
    for (guint i = 0; i < nodes->len; i++)
        last = MAX(last, ((Draft *)nodes->pdata[i])->id);
    for (guint i = 0; i < nodes->len; i++) {
        Draft *node = nodes->pdata[i];
        node->id = node->id ? node->id : ++last;
    }
}
