/* Recognises the kernel's reports of its own faults. */
#pragma once

#include "runner/scenario/expectation.h"

typedef enum {
    HEADING_ALONE,
    HEADING_PRELUDE, /* "BUG: kernel NULL pointer dereference": the same oops has a numbered one too
                      */
    HEADING_NUMBERED, /* "Oops: 0002 [#1] SMP", which may come without a prelude */
} HeadingRole;

typedef struct {
    FaultKind fault;
    HeadingRole role;
    const char *message; /* within the line, from after its timestamp */
} FaultReport;

/* Whether the console's @line is a heading of such a report. */
gboolean fault_recognise(const char *line, FaultReport *out);
