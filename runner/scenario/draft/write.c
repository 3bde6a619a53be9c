/* Chooses between YAML's flow and block styles. libyaml does the quoting and the indenting. */
#include "runner/scenario/draft/draft.h"

#include <yaml.h>

#define LINE_COLUMNS 100
#define INDENT_COLUMNS 2

static gsize flow_columns(const Draft *draft)
{
    gsize columns = (draft->key ? strlen(draft->key) + strlen(": ") : 0) +
                    (draft->text ? strlen(draft->text) : 0);
    for (guint i = 0; i < draft->children->len; i++)
        columns += flow_columns(draft_child(draft, i)) + strlen(", ");
    return columns;
}

/* Each cgroup, step and expectation starts a line, as does each of several work items. */
static gboolean wants_lines(const Draft *draft)
{
    const char *key = draft->key ? draft->key : "";
    if (g_str_equal(key, "cgroups") || g_str_equal(key, "steps") || g_str_equal(key, "expect"))
        return draft->children->len > 0;
    if (g_str_equal(key, "work") && draft->kind == DRAFT_LIST && draft->children->len > 1)
        return TRUE;
    for (guint i = 0; i < draft->children->len; i++)
        if (wants_lines(draft_child(draft, i)))
            return TRUE;
    return FALSE;
}

/* The emitter fails only for want of memory, since a draft's text is valid UTF-8. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event)
{
    if (!yaml_emitter_emit(emitter, event))
        g_error("cannot write YAML: %s", emitter->problem);
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, gboolean quoted)
{
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, TRUE, TRUE,
                                 quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
    emit(emitter, &event);
}

static void emit_node(yaml_emitter_t *emitter, const Draft *draft, gsize depth)
{
    if (draft->kind == DRAFT_NULL || draft->kind == DRAFT_SCALAR) {
        emit_scalar(emitter, draft->text ? draft->text : "null", draft->quoted);
        return;
    }
    /* A work item, a step or an expectation reads best on one line, however long. */
    gboolean is_item = draft->parent && draft->parent->kind == DRAFT_LIST;
    gboolean block = depth == 0 || wants_lines(draft) ||
                     (!is_item && depth * INDENT_COLUMNS + flow_columns(draft) > LINE_COLUMNS);
    yaml_event_t event;
    if (draft->kind == DRAFT_MAP)
        yaml_mapping_start_event_initialize(
            &event, NULL, NULL, TRUE, block ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(
            &event, NULL, NULL, TRUE, block ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE);
    emit(emitter, &event);
    for (guint i = 0; i < draft->children->len; i++) {
        if (draft->kind == DRAFT_MAP)
            emit_scalar(emitter, draft_child(draft, i)->key, FALSE);
        emit_node(emitter, draft_child(draft, i), depth + 1);
    }
    if (draft->kind == DRAFT_MAP)
        yaml_mapping_end_event_initialize(&event);
    else
        yaml_sequence_end_event_initialize(&event);
    emit(emitter, &event);
}

static int append_output(void *text, unsigned char *bytes, size_t size)
{
    g_string_append_len(text, (const char *)bytes, (gssize)size);
    return TRUE;
}

char *draft_write(const Draft *draft)
{
    GString *text = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_event_t event;

    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, text);
    yaml_emitter_set_unicode(&emitter, TRUE);
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, TRUE);
    emit(&emitter, &event);
    emit_node(&emitter, draft, 0);
    yaml_document_end_event_initialize(&event, TRUE);
    emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return g_string_free(text, FALSE);
}
