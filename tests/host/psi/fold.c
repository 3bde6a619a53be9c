#include "host/psi/fold.h"

#include "tests/support/test.h"

#include <math.h>

#define MS G_GUINT64_CONSTANT(1000000)
#define SECOND (1000 * MS)
#define HZ 250
#define BUSY (1u << PSI_NONIDLE)
#define STALLED (BUSY | 1u << PSI_CPU_SOME)

/* What the kernel does on a change of state. */
static void change(PsiReading *reading, guint cpu, guint32 active, guint64 now_ns)
{
    PsiCpuReading *state = &reading->cpus[cpu];
    for (guint bucket = 0; bucket < PSI_BUCKET_COUNT; bucket++)
        state->times_ns[bucket] = psi_bucket_at(state, bucket, now_ns);
    state->state_start_ns = now_ns;
    state->active = active;
}

/* A reading that is a window by itself. */
static void add_window(PsiFold *fold, const PsiReading *reading, guint64 now_ns)
{
    psi_fold_add(fold, reading, now_ns, HZ);
    psi_fold_close_window(fold);
}

TEST(a_long_stall_folds_whole_although_the_buckets_wrap)
{
    g_autofree PsiReading *reading = psi_reading_new(2);
    g_autofree PsiFold *fold = psi_fold_new(2, 0);
    change(reading, 1, STALLED, 0);
    for (guint64 now_ns = 2 * SECOND; now_ns <= 20 * SECOND; now_ns += 3 * SECOND)
        add_window(fold, reading, now_ns);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 20e9);
    ck_assert_double_eq(psi_fold_cpu_stall_ns(fold, 1, PSI_CPU_SOME), 20e9);

    add_window(fold, reading, 25 * SECOND);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 20e9);
}

TEST(the_kernels_total_can_fall_but_the_fold_does_not)
{
    g_autofree PsiReading *reading = psi_reading_new(2);
    g_autofree PsiFold *fold = psi_fold_new(2, 0);
    change(reading, 0, STALLED, 0);
    add_window(fold, reading, SECOND);
    ck_assert_uint_eq(fold->kernel[PSI_CPU_SOME].total_us, 1000000);

    change(reading, 0, 0, SECOND);
    change(reading, 1, BUSY, SECOND);
    add_window(fold, reading, 2 * SECOND);
    ck_assert_uint_eq(fold->kernel[PSI_CPU_SOME].total_us, 500000);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 1e9);
}

TEST(averages_advance_when_their_period_is_up)
{
    g_autofree PsiReading *reading = psi_reading_new(1);
    reading->average_next_ns = 2004 * MS;
    change(reading, 0, STALLED, 0);
    PsiFigures figures[PSI_METRIC_COUNT];
    psi_reading_replay(reading, 2000 * MS, HZ, figures);
    ck_assert_double_eq(figures[PSI_CPU_SOME].average_percent[0], 0);

    /* One period of full stall gives 100 * (1 - exp(-2 / window)). */
    psi_reading_replay(reading, 2004 * MS, HZ, figures);
    ck_assert_double_eq_tol(figures[PSI_CPU_SOME].average_percent[0], 18.13, 0.03);
    ck_assert_double_eq_tol(figures[PSI_CPU_SOME].average_percent[1], 3.28, 0.03);
    ck_assert_double_eq_tol(figures[PSI_CPU_SOME].average_percent[2], 0.66, 0.03);
}

TEST_EACH(half_an_update_is_made_up_for, "start first", "times first")
{
    g_autofree PsiReading *reading = psi_reading_new(1);
    g_autofree PsiFold *fold = psi_fold_new(1, 0);
    change(reading, 0, STALLED, 0);
    add_window(fold, reading, SECOND);

    PsiCpuReading before = reading->cpus[0];
    change(reading, 0, BUSY, 1050 * MS);
    PsiCpuReading after = reading->cpus[0];
    reading->cpus[0] = param[0] == 's' ? before : after;
    reading->cpus[0].state_start_ns = param[0] == 's' ? 1050 * MS : 0;
    reading->cpus[0].active = STALLED;
    reading->state = PSI_READ_TORN;
    add_window(fold, reading, 1100 * MS);
    ck_assert(!fold->kernel_is_fresh);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 1e9);

    reading->cpus[0] = after;
    reading->state = PSI_READ_WHOLE;
    add_window(fold, reading, 1200 * MS);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 1.05e9);
}

TEST(a_bucket_that_steps_back_is_not_taken_for_a_wrap)
{
    g_autofree PsiReading *reading = psi_reading_new(1);
    g_autofree PsiFold *fold = psi_fold_new(1, 0);
    change(reading, 0, STALLED, 0);
    add_window(fold, reading, 100 * MS);
    change(reading, 0, BUSY, 99 * MS);
    add_window(fold, reading, 200 * MS);
    ck_assert_double_eq(fold->stall_ns[PSI_CPU_SOME], 100e6);
}

/* One interval of random changes. Returns the weighted stall, worked out in 64 bits. */
static double play_interval(GRand *random, PsiReading *reading, guint64 from_ns, guint64 to_ns)
{
    static const guint32 states[] = {0, BUSY, STALLED};
    double weighted = 0, weights = 0;
    for (guint cpu = 0; cpu < reading->cpu_count; cpu++) {
        double busy_ns = 0, stalled_ns = 0;
        for (guint64 at_ns = from_ns; at_ns < to_ns;) {
            guint64 until_ns =
                at_ns + (guint64)g_rand_double_range(random, 1, (double)(to_ns - from_ns) * 2);
            double span_ns = (double)(MIN(until_ns, to_ns) - at_ns);
            busy_ns += reading->cpus[cpu].active ? span_ns : 0;
            stalled_ns += reading->cpus[cpu].active == STALLED ? span_ns : 0;
            if (until_ns < to_ns)
                change(reading, cpu, states[g_rand_int_range(random, 0, 3)], until_ns);
            at_ns = until_ns;
        }
        weighted += stalled_ns * busy_ns;
        weights += busy_ns;
    }
    return weights > 0 ? weighted / weights : 0;
}

TEST(random_histories_fold_to_what_wide_arithmetic_gives)
{
    for (guint32 seed = 1; seed <= 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        guint cpus = g_rand_int_range(random, 1, 9);
        guint64 now_ns = (guint64)g_rand_int(random) * 1000;
        g_autofree PsiReading *reading = psi_reading_new(cpus);
        g_autofree PsiFold *fold = psi_fold_new(cpus, now_ns);
        double expected_ns = 0, split_ns = 0;
        for (int freeze = 0; freeze < 100; freeze++) {
            guint64 interval_ns = (guint64)g_rand_double_range(random, 1e3, seed % 2 ? 3.9e9 : 1e8);
            double before_ns = fold->stall_ns[PSI_CPU_SOME];
            expected_ns += play_interval(random, reading, now_ns, now_ns + interval_ns);
            now_ns += interval_ns;
            add_window(fold, reading, now_ns);
            assert_between(fold->stall_ns[PSI_CPU_SOME] - before_ns, 0, interval_ns + 1);
        }
        for (guint cpu = 0; cpu < cpus; cpu++)
            split_ns += psi_fold_cpu_stall_ns(fold, cpu, PSI_CPU_SOME);
        ck_assert_msg(fabs(fold->stall_ns[PSI_CPU_SOME] - expected_ns) < 1, "seed %u", seed);
        ck_assert_double_eq_tol(split_ns, expected_ns, 1);
        ck_assert_double_eq(fold->stall_ns[PSI_IO_SOME], 0);
    }
}

TEST(garbage_never_makes_the_fold_fall_or_outrun_time)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree PsiReading *reading = psi_reading_new(3);
    g_autofree PsiFold *fold = psi_fold_new(3, 0);
    for (guint64 freeze = 1; freeze <= 2000; freeze++) {
        for (size_t i = 0; i < 3 * sizeof(PsiCpuReading); i++)
            ((guint8 *)reading->cpus)[i] = g_rand_int(random);
        reading->state = g_rand_int_range(random, 0, 2);
        double before_ns = fold->stall_ns[PSI_IO_FULL];
        add_window(fold, reading, freeze * 100 * MS);
        assert_between(fold->stall_ns[PSI_IO_FULL] - before_ns, 0, 100 * MS + 1);
    }
}

/* A task waits for 10 ms and runs for 15 ms on each of four CPUs in turn. Weighted over one round
 * that is 10 ms of stall; weighted over each 5 ms it is 40 ms. */
static double hopper_stall_ms(guint readings_in_window, guint64 every_ms)
{
    g_autofree PsiReading *reading = psi_reading_new(4);
    g_autofree PsiFold *fold = psi_fold_new(4, 0);
    for (guint64 ms = 0; ms < 1000;) {
        guint cpu = ms / 25 % 4;
        change(reading, (cpu + 3) % 4, 0, ms * MS);
        change(reading, cpu, ms % 25 < 10 ? STALLED : BUSY, ms * MS);
        ms += 5;
        double before_ns = fold->stall_ns[PSI_CPU_SOME];
        if (ms % every_ms == 0)
            psi_fold_add(fold, reading, ms * MS, HZ);
        if (ms % (every_ms * readings_in_window) == 0)
            psi_fold_close_window(fold);
        assert_between(fold->stall_ns[PSI_CPU_SOME] - before_ns, 0, every_ms * MS);
    }
    return fold->stall_ns[PSI_CPU_SOME] / MS;
}

TEST(the_window_decides_the_stall_and_the_readings_in_it_do_not)
{
    ck_assert_double_eq_tol(hopper_stall_ms(1, 100), 100, 0.001);
    assert_between(hopper_stall_ms(20, 5), 100, 102);
    ck_assert_double_eq_tol(hopper_stall_ms(1, 5), 400, 0.001);
}
