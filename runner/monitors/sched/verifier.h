/* What the verifier made of the scheduler's programs, as metrics of the machine. */
#pragma once

#include "runner/monitors/sched/attach/attacher.h"

/* Whether the scenario has an expectation on such a metric. */
gboolean verifier_is_expected(const Scenario *scenario);

/* Declares those of the whole scheduler, and those of the programs that the scenario names. */
void verifier_declare(const RunView *run);

/* Gives them their figures, from every scheduler that has been attached. */
void verifier_record(const Attacher *attacher);

/* A line about the program of @attachment that is nearest to the limit, or NULL. Free it with
 * g_free(). */
char *verifier_summary(const Attachment *attachment);
