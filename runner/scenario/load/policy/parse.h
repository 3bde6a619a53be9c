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

gboolean parse_kprobe(const YamlNode *node, PolicyHook *hook, GError **error);
gboolean parse_tracepoint(const YamlNode *node, PolicyHook *hook, GError **error);
gboolean parse_selectors(const YamlNode *list, PolicyHook *hook, GError **error);
