/* Builds the tree from libyaml's events. An alias shares its anchor's node, so a file cannot take
 * more memory than its size; what is limited is the size that a reader of the tree would see. */
#include "runner/base/yaml/yaml.h"

#include "host/base/files.h"
#include "runner/base/error.h"

#include <errno.h>
#include <yaml.h>

/* Comes with text that is copied from a web page, and looks like a space. */
#define NO_BREAK_SPACE "\u00a0"
#define BYTE_ORDER_MARK "\ufeff"
#define SCALAR_BYTES_PER_WEIGHT 64

struct YamlFile {
    GStringChunk *strings;
    GPtrArray *blocks;
    const char *name;
    char *text;
    const YamlNode *root;
};

typedef struct {
    YamlNode node;
    guint weight; /* the nodes in it, with aliases written out */
    guint height;
} SizedNode;

typedef struct {
    YamlFile *file;
    const char *bytes;
    size_t size;
    yaml_parser_t parser;
    GHashTable *anchors;
    guint weight;
} YamlBuilder;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

static Location location_at(const YamlFile *file, yaml_mark_t mark)
{
    return (Location){.file = file->name, .line = mark.line + 1, .column = mark.column + 1};
}

/* As much of the file as libyaml has decoded: all of it, up to any bytes that are no text. */
static char *decoded_text(const YamlBuilder *builder)
{
    static const char *const charsets[] = {[YAML_ANY_ENCODING] = "UTF-8",
                                           [YAML_UTF8_ENCODING] = "UTF-8",
                                           [YAML_UTF16LE_ENCODING] = "UTF-16LE",
                                           [YAML_UTF16BE_ENCODING] = "UTF-16BE"};
    g_autofree char *text = g_convert(builder->bytes, (gssize)builder->parser.offset, "UTF-8",
                                      charsets[builder->parser.encoding], NULL, NULL, NULL);
    return g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}

static SizedNode *node_new(YamlFile *file, YamlKind kind, yaml_mark_t mark)
{
    SizedNode *node = g_new(SizedNode, 1);
    *node = (SizedNode){.node = {.kind = kind, .location = location_at(file, mark), .text = ""},
                        .weight = 1};
    g_ptr_array_add(file->blocks, node);
    return node;
}

static const YamlNode **keep_nodes(YamlFile *file, const GPtrArray *nodes)
{
    void *copy = g_memdup2(nodes->pdata, nodes->len * sizeof(void *));
    g_ptr_array_add(file->blocks, copy);
    return copy;
}

static const char *syntax_hint(const YamlBuilder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    g_autofree char *text = decoded_text(builder);
    glong offset = MIN((glong)parser->problem_mark.index, g_utf8_strlen(text, -1));
    const char *at = g_utf8_offset_to_pointer(text, offset);

    if (*at == '\t')
        return "; indent with spaces, not tabs";
    if (*at == '`')
        return "; remove the Markdown fence";
    if (strstr(text, NO_BREAK_SPACE))
        return "; the file has no-break spaces, which must be plain ones";
    if (parser->context && strstr(parser->context, "alias"))
        return "; put quotes around a value that starts with *";
    if (*at == ':' && !parser->context)
        return "; check the indentation, and put quotes around a value with \": \" in it";
    return "";
}

/* libyaml's reader knows only the offset at which it stopped. */
static gboolean fail_unreadable(const YamlBuilder *builder, GError **error)
{
    const yaml_parser_t *parser = &builder->parser;
    const char *rest = builder->bytes + parser->offset;
    g_autofree char *text = decoded_text(builder);
    yaml_mark_t mark = {0};
    for (const char *at = text; *at; at++) {
        mark.line += *at == '\n';
        mark.column = *at == '\n' ? 0 : mark.column + 1;
    }
    Location location = location_at(builder->file, mark);
    gboolean malformed =
        parser->encoding == YAML_UTF8_ENCODING &&
        g_utf8_get_char_validated(rest, (gssize)(builder->size - parser->offset)) >= (gunichar)-2;
    if (malformed || parser->problem_value == '\0')
        return location_fail(location, error, "the byte 0x%02x is not text; save the file as UTF-8",
                             (guchar)*rest);
    return location_fail(location, error, "%s", parser->problem);
}

static gboolean next_event(YamlBuilder *builder, yaml_event_t *event, GError **error)
{
    const yaml_parser_t *parser = &builder->parser;
    if (yaml_parser_parse(&builder->parser, event))
        return TRUE;

    if (parser->error == YAML_READER_ERROR)
        return fail_unreadable(builder, error);
    Location location = location_at(builder->file, parser->problem_mark);
    if (!parser->context)
        return location_fail(location, error, "%s%s",
                             parser->problem ? parser->problem : "out of memory",
                             syntax_hint(builder));
    return location_fail(location, error, "%s, %s from line %zu%s", parser->problem,
                         parser->context, parser->context_mark.line + 1, syntax_hint(builder));
}

static SizedNode *build_scalar(YamlBuilder *builder, const yaml_event_t *event, GError **error)
{
    const char *text = (const char *)event->data.scalar.value;
    gboolean quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    gboolean null = !quoted && g_strv_contains(WORDS("", "~", "null", "Null", "NULL"), text);
    SizedNode *node = node_new(builder->file, null ? YAML_NULL : YAML_SCALAR, event->start_mark);

    if (strlen(text) != event->data.scalar.length) {
        yaml_set_error(&node->node, error, "a value cannot hold a NUL character");
        return NULL;
    }
    if (!null)
        node->node.text = g_string_chunk_insert(builder->file->strings, text);
    node->node.quoted = quoted;
    return node;
}

typedef struct {
    GPtrArray *keys, *values;
    GHashTable *seen; /* the text of a key, to its node */
} Members;

static void members_add(Members *members, const YamlNode *key, const YamlNode *value)
{
    g_hash_table_insert(members->seen, (void *)key->text, (void *)key);
    g_ptr_array_add(members->keys, (void *)key);
    g_ptr_array_add(members->values, (void *)value);
}

static gboolean is_merge_key(const YamlNode *key)
{
    return !key->quoted && g_str_equal(key->text, "<<");
}

static gboolean members_merge(Members *members, const YamlNode *sources, GError **error)
{
    for (guint i = 0; i < yaml_length(sources); i++) {
        const YamlNode *source = yaml_item(sources, i);
        if (source->kind != YAML_MAP)
            return yaml_fail(source, error, "<< takes a map, or a list of maps");
        for (guint j = 0; j < source->count; j++)
            if (!g_hash_table_contains(members->seen, source->keys[j]->text))
                members_add(members, source->keys[j], source->items[j]);
    }
    return TRUE;
}

/* @children are keys and values by turns. A map's own keys win over those that it merges. */
static gboolean fill_map(YamlFile *file, YamlNode *map, const GPtrArray *children, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Members members = {.keys = keys, .values = values, .seen = seen};

    for (guint i = 0; i < children->len; i += 2) {
        const YamlNode *key = children->pdata[i];
        if (key->kind != YAML_SCALAR)
            return yaml_fail(key, error, "a key must be a word");
        if (!key->quoted && strstr(key->text, NO_BREAK_SPACE))
            return yaml_fail(key, error, "this key has no-break spaces, which must be plain ones");
        const YamlNode *earlier = g_hash_table_lookup(seen, key->text);
        if (earlier)
            return yaml_fail(key, error, "the key \"%.80s\" is given twice; first on line %u",
                             key->text, earlier->location.line);
        if (!is_merge_key(key))
            g_hash_table_insert(seen, (void *)key->text, (void *)key);
    }
    for (guint i = 0; i < children->len; i += 2) {
        if (!is_merge_key(children->pdata[i]))
            members_add(&members, children->pdata[i], children->pdata[i + 1]);
        else if (!members_merge(&members, children->pdata[i + 1], error))
            return FALSE;
    }
    map->count = keys->len;
    map->keys = keep_nodes(file, keys);
    map->items = keep_nodes(file, values);
    return TRUE;
}

static SizedNode *build(YamlBuilder *builder, const yaml_event_t *event, guint depth,
                        GError **error);

static SizedNode *build_container(YamlBuilder *builder, const yaml_event_t *start, guint depth,
                                  GError **error)
{
    gboolean is_map = start->type == YAML_MAPPING_START_EVENT;
    SizedNode *node = node_new(builder->file, is_map ? YAML_MAP : YAML_LIST, start->start_mark);
    g_autoptr(GPtrArray) children = g_ptr_array_new();

    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(builder, &event, error))
            return NULL;
        if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
            break;
        SizedNode *child = build(builder, &event, depth + 1, error);
        if (!child)
            return NULL;
        node->weight += child->weight;
        node->height = MAX(node->height, child->height + 1);
        g_ptr_array_add(children, child);
    }
    if (is_map)
        return fill_map(builder->file, &node->node, children, error) ? node : NULL;
    node->node.count = children->len;
    node->node.items = keep_nodes(builder->file, children);
    return node;
}

static gboolean check_limits(YamlBuilder *builder, const yaml_event_t *event, guint weight,
                             guint depth, GError **error)
{
    Location location = location_at(builder->file, event->start_mark);

    builder->weight += weight;
    if (builder->weight > YAML_MAX_NODES)
        return location_fail(location, error,
                             "the file has more than %d values, once its aliases are written out",
                             YAML_MAX_NODES);
    if (depth > YAML_MAX_DEPTH)
        return location_fail(location, error, "this is nested more than %d deep", YAML_MAX_DEPTH);
    return TRUE;
}

/* An anchor is known only once its node is complete, so there can be no cycle. */
static SizedNode *follow_alias(YamlBuilder *builder, const yaml_event_t *event, guint depth,
                               GError **error)
{
    SizedNode *node = g_hash_table_lookup(builder->anchors, event->data.alias.anchor);

    if (!node) {
        Location location = location_at(builder->file, event->start_mark);
        location_set_error(location, error, "the alias *%.80s has no finished anchor before it",
                           event->data.alias.anchor);
        return NULL;
    }
    return check_limits(builder, event, node->weight, depth + node->height, error) ? node : NULL;
}

static SizedNode *build(YamlBuilder *builder, const yaml_event_t *event, guint depth,
                        GError **error)
{
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, event, depth, error);
    /* A long scalar weighs more, since whoever reads the tree may copy it for each alias. */
    size_t length = event->type == YAML_SCALAR_EVENT ? event->data.scalar.length : 0;
    guint weight = 1 + length / SCALAR_BYTES_PER_WEIGHT;
    if (!check_limits(builder, event, weight, depth, error))
        return NULL;

    const yaml_char_t *anchor;
    SizedNode *node;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = event->data.scalar.anchor;
        node = build_scalar(builder, event, error);
        if (node)
            node->weight = weight;
    } else {
        anchor = event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                         : event->data.sequence_start.anchor;
        node = build_container(builder, event, depth, error);
    }
    if (node && anchor)
        g_hash_table_insert(builder->anchors, g_strdup((const char *)anchor), node);
    return node;
}

/* Empty documents, such as the one after a closing "---", are passed over. */
static gboolean build_stream(YamlBuilder *builder, GError **error)
{
    YamlFile *file = builder->file;

    file->root = &node_new(file, YAML_NULL, (yaml_mark_t){0})->node;
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(builder, &event, error))
            return FALSE;
        if (event.type == YAML_STREAM_END_EVENT)
            return TRUE;
        if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
            event.type == YAML_DOCUMENT_END_EVENT)
            continue;

        const SizedNode *node = build(builder, &event, 0, error);
        if (!node)
            return FALSE;
        if (node->node.kind == YAML_NULL)
            continue;
        if (file->root->kind != YAML_NULL)
            return yaml_fail(&node->node, error, "a second document; a file may hold only one");
        file->root = &node->node;
    }
}

YamlFile *yaml_file_parse(const char *name, const char *text, gssize size, GError **error)
{
    size_t length = size < 0 ? strlen(text) : (size_t)size;
    g_autoptr(YamlFile) file = g_new0(YamlFile, 1);

    file->strings = g_string_chunk_new(4096);
    file->blocks = g_ptr_array_new_with_free_func(g_free);
    file->name = g_string_chunk_insert(file->strings, name);
    if (length > YAML_MAX_BYTES) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "%s is larger than %u MiB", name,
                    YAML_MAX_BYTES >> 20);
        return NULL;
    }

    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    YamlBuilder builder = {
        .file = file, .bytes = length ? text : "", .size = length, .anchors = anchors};
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, (const guchar *)builder.bytes, length);
    if (build_stream(&builder, error))
        file->text = decoded_text(&builder);
    yaml_parser_delete(&builder.parser);
    return file->text ? g_steal_pointer(&file) : NULL;
}

YamlFile *yaml_file_load(const char *path, GError **error)
{
    /* Read rather than mapped: it may be a pipe, or a device that never ends. */
    g_autoptr(FILE) stream = fopen(path, "rbe");
    g_autofree char *text = g_malloc(YAML_MAX_BYTES + 1);
    size_t size = stream ? fread(text, 1, YAML_MAX_BYTES + 1, stream) : 0;

    if (!stream || ferror(stream)) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "cannot read %s: %s", path,
                    g_strerror(errno));
        return NULL;
    }
    return yaml_file_parse(path, text, (gssize)size, error);
}

void yaml_file_free(YamlFile *file)
{
    if (!file)
        return;
    g_string_chunk_free(file->strings);
    g_ptr_array_unref(file->blocks);
    g_free(file->text);
    g_free(file);
}

const YamlNode *yaml_file_root(const YamlFile *file)
{
    return file->root;
}

const char *yaml_file_text(const YamlFile *file)
{
    return file->text;
}
