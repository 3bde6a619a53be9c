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
    const char *place;   /* a later line of the report that says where it happened, or NULL */
} FaultReport;

/* @report lasts only for the call. */
typedef void (*FaultListener)(const FaultReport *report, void *data);

/* Finds the reports in the lines of a log. The headings of an oops name no function, so they are
 * held back until the line that does. Start with the first three members. */
typedef struct {
    const char *place_prefix; /* see Arch.oops_place */
    FaultListener listener;
    void *data;
    char *held[2];
} FaultReader;

void fault_reader_feed(FaultReader *reader, const char *line);

/* Tells of what is held back. */
void fault_reader_flush(FaultReader *reader);
void fault_reader_clear(FaultReader *reader);

/* Whether @line, of the kernel's log, is a heading of such a report. */
gboolean fault_recognise(const char *line, FaultReport *out);

/* The reason that @report gives for a failure. The caller frees it. */
Reason *fault_reason(const FaultReport *report);
