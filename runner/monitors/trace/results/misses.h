/* The probes that the kernel skipped, from its own counters. */
#pragma once

#include "host/trace/miss_counters.h"
#include "runner/monitors/trace/plan/plan.h"

typedef struct Misses Misses;

/* Finds the kernel's counters for a @plan that is attached. Borrows @plan. */
Misses *misses_new(Target *target, BpfView *view, const Plan *plan, GError **error);
void misses_free(Misses *misses);

/* At a freeze. The first is the baseline. */
void misses_read(Misses *misses, Reader *reader);

/* Both since the baseline. The kernel does not say which of a program's sites it skipped. */
guint64 misses_total(const Misses *misses, MissKind kind);
gboolean misses_may_include(const Misses *misses, MissKind kind, guint function);
