/* Recognises the kernel's reports of its own faults. */
#pragma once

#include "runner/scenario/expectation.h"

/* If the console's @line is the heading of such a report, sets @fault and returns the line from
 * after its timestamp. Otherwise NULL. */
const char *fault_recognise(const char *line, FaultKind *fault);
