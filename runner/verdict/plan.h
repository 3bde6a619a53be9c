/* The weights and cpusets that the scenario has asked for so far. The checks hold the kernel to
 * these, and not to what the kernel says it was asked. */
#pragma once

#include "runner/scenario/scenario.h"

typedef struct Plan Plan;

Plan *plan_new(const Scenario *scenario);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Call it at each freeze, with the number of steps that have been carried out. */
void plan_advance(Plan *plan, guint steps_done, guint64 now_us);

/* FALSE if a step took place, or may have been under way, since the freeze before. */
gboolean plan_is_steady(const Plan *plan);

/* On the scale of cpu.weight. */
double plan_weight(const Plan *plan, const char *path);

/* A bit for each CPU that the cgroup may use, as cpuset.cpus.effective should have it. */
guint64 plan_cpus(const Plan *plan, const char *path);
