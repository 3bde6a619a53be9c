/* Makes a build's .config from a base and fragments. */
#pragma once

#include "kernels/kbuild/make.h"

/* A config for each fragment of @request, without the options that a later one sets. */
GPtrArray *configure_read_fragments(const KernelBuild *request, GError **error);

/* Writes .config if it would change, warns of each option in @fragments that did not take, and
 * returns the options that it has. */
GHashTable *configure(Make *make, GPtrArray *fragments, GError **error);
