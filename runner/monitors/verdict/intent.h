/* The weights and cpusets that the scenario has asked for so far. The checks hold the kernel to
 * these, and not to what the kernel says it was asked. */
#pragma once

#include "host/tasks/cpu/mask.h"
#include "runner/scenario/scenario.h"

typedef struct Intent Intent;

Intent *intent_new(const Scenario *scenario);
void intent_free(Intent *intent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intent, intent_free)

/* Call it at each freeze, with the number of steps that have been carried out. */
void intent_advance(Intent *intent, guint steps_done, guint64 now_us);

/* FALSE if a step took place, or may have been under way, since the freeze before. */
gboolean intent_is_steady(const Intent *intent);

/* On the scale of cpu.weight. */
double intent_weight(const Intent *intent, const char *path);

/* The CPUs that the cgroup may use, as cpuset.cpus.effective should have them. */
CpuMask intent_cpus(const Intent *intent, const char *path);
