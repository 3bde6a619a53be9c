/* Which scenarios `coldread run` is asked for. */
#pragma once

#include "runner/scenario/scenario.h"

/* Loads the scenarios that @operands stand for, in order, but for those whose name matches one of
 * the globs @excluded, which may be NULL. One that is named as well as in a suite is loaded once,
 * as named. The array owns its Scenarios. Errors are RUNNER_ERROR_USAGE. */
GPtrArray *choose_scenarios(const char *const *operands, const char *const *excluded,
                            const ScenarioOverrides *overrides, GError **error);
