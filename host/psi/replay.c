/* What collect_percpu_times() and update_averages() in kernel/sched/psi.c would arrive at, to the
 * last rounding. Their constants are macros, which BTF does not record. */
#include "host/psi/reading.h"

#define NS_PER_S G_GUINT64_CONSTANT(1000000000)
#define FIXED_SHIFT 11
#define FIXED_ONE (G_GUINT64_CONSTANT(1) << FIXED_SHIFT)

/* How much of an average survives one period, for 10 s, 60 s and 300 s. */
static const guint64 decays[PSI_AVERAGE_COUNT] = {1677, 1981, 2034};

/* Exact where HZ divides a second, and the kernel's own approximation where it does not. */
static guint64 to_jiffies(guint64 ns, guint hz)
{
    return ns * 9 / ((9 * NS_PER_S + hz / 2) / hz);
}

static void aggregate(const PsiReading *reading, guint64 now_ns, guint hz,
                      guint64 total_ns[PSI_METRIC_COUNT])
{
    guint64 weighted[PSI_METRIC_COUNT] = {0}, weights = 0;
    for (const PsiCpuReading *cpu = reading->cpus; cpu < reading->cpus + reading->cpu_count;
         cpu++) {
        guint32 nonidle_ns =
            psi_bucket_at(cpu, PSI_NONIDLE, now_ns) - cpu->aggregated_ns[PSI_NONIDLE];
        if (!nonidle_ns)
            continue;
        guint64 weight = to_jiffies(nonidle_ns, hz);
        weights += weight;
        for (guint m = 0; m < PSI_METRIC_COUNT; m++)
            weighted[m] +=
                (guint32)(psi_bucket_at(cpu, m, now_ns) - cpu->aggregated_ns[m]) * weight;
    }
    for (guint m = 0; m < PSI_METRIC_COUNT; m++)
        total_ns[m] = reading->total_ns[m] + weighted[m] / MAX(weights, 1);
}

static guint64 blend(guint64 average, guint64 decay, guint64 sample)
{
    guint64 sum = average * decay + sample * (FIXED_ONE - decay);
    return (sum + (sample >= average ? FIXED_ONE - 1 : 0)) / FIXED_ONE;
}

static guint64 fixed_power(guint64 base, guint64 exponent)
{
    guint64 result = FIXED_ONE;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = (result * base + FIXED_ONE / 2) >> FIXED_SHIFT;
        base = (base * base + FIXED_ONE / 2) >> FIXED_SHIFT;
    }
    return result;
}

static guint64 advance_average(const PsiReading *reading, PsiMetric metric, guint which,
                               guint64 total_ns, guint64 now_ns, guint hz)
{
    guint64 average = reading->averages[metric][which];
    if (now_ns < reading->average_next_ns)
        return average;
    guint64 period_ns = (2 * hz + 1) * (NS_PER_S / hz);
    guint64 missed = (now_ns - reading->average_next_ns) / period_ns;
    guint64 span_ns = now_ns - (reading->average_last_ns + missed * period_ns);
    guint64 stalled_ns = MIN((guint32)(total_ns - reading->averaged_ns[metric]), span_ns);
    if (missed)
        average = blend(average, fixed_power(decays[which], missed), 0);
    return blend(average, decays[which], stalled_ns * 100 / MAX(span_ns, 1) * FIXED_ONE);
}

void psi_reading_replay(const PsiReading *reading, guint64 now_ns, guint hz,
                        PsiFigures out[PSI_METRIC_COUNT])
{
    guint64 total_ns[PSI_METRIC_COUNT];
    aggregate(reading, now_ns, hz, total_ns);
    for (guint m = 0; m < PSI_METRIC_COUNT; m++) {
        out[m].total_us = total_ns[m] / 1000;
        for (guint a = 0; a < PSI_AVERAGE_COUNT; a++) {
            guint64 average = advance_average(reading, m, a, total_ns[m], now_ns, hz);
            guint64 hundredths = average * 100 >> FIXED_SHIFT;
            out[m].average_percent[a] = (double)hundredths / 100;
        }
    }
}
