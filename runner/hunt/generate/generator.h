/* Makes up scenarios that load, that the guest should accept, and that starve no task under a sound
 * scheduler. The same seed and settings give the same scenarios, whatever becomes of their runs. */
#pragma once

#include "kernels/kernel.h"
#include "runner/hunt/generate/coverage.h"
#include "runner/scenario/draft/draft.h"
#include "runner/scenario/needs.h"

typedef struct {
    guint64 seed;
    guint shard;
    const Kernel *kernel; /* NULL for one that has every feature */
    const char *machine;  /* the only one to use, as a valid value of `machine`; or NULL */
    gboolean has_scheduler;
    NeedSet claims;
} GeneratorSettings;

typedef struct {
    Draft *draft;
    GArray *features;
    guint number; /* from 1 */
} Generated;

void generated_free(Generated *generated);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generated, generated_free)

typedef struct Generator Generator;

/* Borrows what @settings points to. */
Generator *generator_new(const GeneratorSettings *settings);
void generator_free(Generator *generator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generator, generator_free)

/* Adds a few Generated scenarios to @batch. They have one machine, so that they can share a VM. The
 * first batch has the default machine. */
void generator_add_batch(Generator *generator, GQueue *batch);

/* Every feature that it can draw. */
const GArray *generator_features(const Generator *generator);

/* How many pairs of those one scenario could have, as far as can be told without trying. */
guint generator_pair_count(const Generator *generator);
