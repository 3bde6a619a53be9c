#pragma once

#include <glib.h>

typedef enum {
    PSI_CPU_SOME,
    PSI_CPU_FULL,
    PSI_MEMORY_SOME,
    PSI_MEMORY_FULL,
    PSI_IO_SOME,
    PSI_IO_FULL,
    PSI_IRQ_FULL,
    PSI_METRIC_COUNT,
} PsiMetric;

/* A CPU has a time bucket for each metric, and one for the time it was not idle. */
#define PSI_NONIDLE PSI_METRIC_COUNT
#define PSI_BUCKET_COUNT (PSI_METRIC_COUNT + 1)

/* avg10, avg60 and avg300. */
#define PSI_AVERAGE_COUNT 3

/* "cpu.some" and so on. */
const char *psi_metric_name(PsiMetric metric);
