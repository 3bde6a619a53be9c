#include "host/psi/metrics.h"

const char *psi_metric_name(PsiMetric metric)
{
    static const char *const names[PSI_METRIC_COUNT] = {
        "cpu.some", "cpu.full", "memory.some", "memory.full", "io.some", "io.full", "irq.full",
    };
    return names[metric];
}
