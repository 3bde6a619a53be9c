/* Recognises the kernel's reports of its own faults. */
#pragma once

#include "runner/base/reason.h"
#include "runner/scenario/expectation.h"

typedef enum {
    HEADING_ALONE,
    HEADING_PRELUDE,  /* "BUG: kernel NULL pointer dereference", which a numbered one follows */
    HEADING_NUMBERED, /* "Oops: 0002 [#1] SMP", which may come without a prelude */
    HEADING_NONE,     /* only a taint flag shows the fault */
} HeadingRole;

typedef struct {
    FaultKind fault;
    HeadingRole role;
    const char *message; /* borrowed */
} FaultReport;

/* Whether @line, of the kernel's log, is a heading of such a report. */
gboolean fault_recognise(const char *line, FaultReport *out);

/* The reason that @report gives for a failure. The caller frees it. */
Reason *fault_reason(const FaultReport *report);
