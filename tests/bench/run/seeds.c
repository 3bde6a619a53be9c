#include "tests/bench/run/figures.h"

#define PAIRS 3

static double seconds_with(const char *arguments, const char *flag)
{
    /* Only its time is wanted, whatever its verdict. */
    return seconds_for(
        test_format("\"$COLDREAD\" run -q %s %s >/dev/null; [ $? -le 1 ]", arguments, flag));
}

SLOW_TEST_EACH(a_seeded_run_against_icount, "noisy-neighbour", "ping-pong --cpus 4",
               "cgroup-churn --scheduler vtime", "io-pressure")
{
    double seeded[PAIRS], counted[PAIRS];
    /* The first run of each kind may have to boot. */
    seconds_with(param, "--seed 1");
    seconds_with(param, "--icount");
    for (guint i = 0; i < PAIRS; i++) {
        seeded[i] = seconds_with(param, test_format("--seed %u", i));
        counted[i] = seconds_with(param, "--icount");
    }
    double seeded_s = median(seeded, PAIRS), counted_s = median(counted, PAIRS);
    test_report("--seed %.2f s, --icount %.2f s", seeded_s, counted_s);
    check_ratio("seeded / icount", seeded_s / counted_s, 0, 1.5);
}
