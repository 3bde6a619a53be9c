/* A matrix's `userland` and `shares`, which apply to every cell. */
#pragma once

#include "runner/base/yaml/yaml.h"

/* Adds the options of `coldread run` that say the same to @options. Paths start from @folder. */
G_GNUC_WARN_UNUSED_RESULT
gboolean folders_read(const YamlNode *root, const char *folder, GStrvBuilder *options,
                      GError **error);
