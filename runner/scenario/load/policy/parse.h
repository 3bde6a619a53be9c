/* What the files of the policy parser share. */
#pragma once

#include "runner/base/yaml/yaml.h"
#include "runner/scenario/policy.h"

/* As policy_parse(). Borrows @node. */
Policy *parse_policy(const YamlNode *node, const char *name, GError **error);

/* Like yaml_check_map(), but tells one of Tetragon's @unsupported keys from a slip. */
gboolean parse_check_keys(const YamlNode *map, const char *const *known,
                          const char *const *unsupported, GError **error);

/* Like yaml_choice(), likewise. */
gboolean parse_choice(const YamlNode *node, const char *what, const char *const *known,
                      const char *const *unsupported, guint *out, GError **error);

/* A string that must be there. */
gboolean parse_word(const YamlNode *map, const char *key, const char **out, GError **error);

/* An argument's index, or its name. */
gboolean parse_index(const YamlNode *node, PolicyArg *arg, GError **error);

/* One of a hook's "args", and all of them. parse_return() comes before the latter. */
gboolean parse_arg(const YamlNode *node, PolicyArg *arg, GError **error);
gboolean parse_args(const YamlNode *list, PolicyHook *hook, GError **error);
gboolean parse_return(const YamlNode *node, PolicyHook *hook, GError **error);

#define LIST_PREFIX "list:"

/* A function of one of the policy's "lists", or all the functions of a generated list. */
typedef struct {
    const YamlNode *value; /* or NULL, and then: */
    const char *glob, *regex;
    gboolean is_syscall;
} ListEntry;

gboolean parse_check_lists(const YamlNode *lists, GError **error);

/* The ListEntries that @call, which begins with LIST_PREFIX, stands for. @lists have been checked.
 * Free with g_array_unref(). */
GArray *parse_list_entries(const YamlNode *lists, const YamlNode *call, GError **error);

/* @entry takes the place of the hook's "call", unless it is NULL. */
gboolean parse_kprobe(const YamlNode *node, const ListEntry *entry, PolicyHook *hook,
                      GError **error);
gboolean parse_tracepoint(const YamlNode *node, PolicyHook *hook, GError **error);
gboolean parse_selectors(const YamlNode *list, PolicyHook *hook, GError **error);
