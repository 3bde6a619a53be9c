/* The cgroups of a frozen guest or a snapshot, with their pressure. */
#pragma once

#include "runner/base/text_table.h"
#include "runner/commands/debug/debugger.h"

typedef struct {
    char *path; /* "system" for the machine */
    guint depth;
    const Subject *subject; /* in the run's ledger; NULL on a snapshot */
    guint tasks, waiting;   /* in it and below it */
    const char *absent[PSI_METRIC_COUNT];
    PsiFigures figures[PSI_METRIC_COUNT];
    CpuMask stalled[PSI_METRIC_COUNT]; /* the CPUs in that state at this instant */
} PressureRow;

/* PressureRows: the machine, then the workload's tree. */
GArray *pressure_read(Debugger *debugger, GError **error);

/* The share of the latest interval, or on a snapshot the kernel's avg10. NaN if it is absent. */
double pressure_share(const Debugger *debugger, const PressureRow *row, PsiMetric metric);

/* The share of the run so far. NaN if it is absent, and on a snapshot. */
double pressure_run_share(const Debugger *debugger, const PressureRow *row, PsiMetric metric);

/* Adds a cell with @share as a percentage, or with "-" for a NaN. */
void pressure_add_share(TextTable *table, double share);

/* A heading and a line for each of @rows, within 80 columns, with the trend of @metric. */
void pressure_write_tree(const Debugger *debugger, const GArray *rows, PsiMetric metric,
                         GString *text);
