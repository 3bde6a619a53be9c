/* A scenario's YAML as a tree that can be changed and written out. Nothing here knows whether the
 * result is a valid scenario: write it, and ask the loader. */
#pragma once

#include <glib.h>

typedef enum { DRAFT_NULL, DRAFT_SCALAR, DRAFT_LIST, DRAFT_MAP } DraftKind;

typedef struct Draft {
    DraftKind kind;
    char *key;  /* in its parent, if that is a map; otherwise NULL */
    char *text; /* of a scalar; otherwise NULL */
    gboolean quoted;
    GPtrArray *children; /* Draft; never NULL */
    struct Draft *parent;
    guint id; /* 0 until draft_number(). A copy has the same. */
} Draft;

/* Aliases and merges are written out, and comments are lost. Errors are RUNNER_ERROR_USAGE. */
Draft *draft_parse(const char *text, GError **error);

/* For YAML that the program itself makes, and that is known to be well formed. */
Draft *draft_new(const char *format, ...) G_GNUC_PRINTF(1, 2);

Draft *draft_copy(const Draft *draft);

/* Takes it out of its parent, if it has one. */
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

static inline Draft *draft_child(const Draft *draft, guint index)
{
    return draft->children->pdata[index];
}

/* NULL if @map is NULL or lacks @key. The second also if the value is no scalar. */
Draft *draft_get(const Draft *map, const char *key);
const char *draft_get_text(const Draft *map, const char *key);

/* These take @child, which may have another parent, and return it. The first replaces what @map has
 * under @key. For the second, an @index of -1 is the end. */
Draft *draft_put(Draft *map, const char *key, Draft *child);
Draft *draft_insert(Draft *parent, int index, Draft *child);

/* Does nothing if @map lacks @key. */
void draft_remove(Draft *map, const char *key);

/* @draft and all below it, level by level. The array does not own them. */
GPtrArray *draft_nodes(const Draft *draft);

/* Gives an id to each node that has none. */
void draft_number(Draft *draft);

/* The YAML, laid out as in the shipped scenarios. Free it with g_free(). */
char *draft_write(const Draft *draft);
