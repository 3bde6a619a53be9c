/* What, other than the kernel or the scheduler, could explain a difference within a group. */
#pragma once

#include "runner/base/json/reader.h"
#include "runner/results/compare/comparison.h"

typedef struct Conditions Conditions;

Conditions *conditions_new(void);
void conditions_free(Conditions *conditions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conditions, conditions_free)

/* Takes note of one run, by the head of its result. */
void conditions_add(Conditions *conditions, Side side, JsonObject *head);

/* Adds a warning for each condition that was not the same in all runs. */
void conditions_warn(const Conditions *conditions, Comparison *comparison);
