/* How many scenarios a hunt gets through. Boots and loads of the scheduler are part of that. */
#include "tests/bench/run/figures.h"

#define TIME_S 120

SLOW_TEST_EACH(scenarios_in_a_minute, "none", "vtime")
{
    /* So that no time goes to shrinking, should the kernel have a fault. */
    test_write("known.yaml", "['*']");
    double seconds = seconds_for(test_format(
        "\"$COLDREAD\" hunt -k debian:6.18 -j 2 --for %ds --seed 1 --known known.yaml -o out %s",
        TIME_S, g_str_equal(param, "none") ? "" : test_format("--scheduler %s", param)));
    JsonNode *record = json_load("out/hunt.json");
    double scenarios = json_number(record, "runs pass") + json_number(record, "runs fail") +
                       json_number(record, "runs late");
    test_report("%.0f scenarios in %.1f s, of which %.0f had a late step", scenarios, seconds,
                json_number(record, "runs late"));
    check_ratio("scenarios a minute / 40", scenarios / seconds * 60 / 40, 1, G_MAXDOUBLE);
    check_ratio("wall time / --for", seconds / TIME_S, 0.85, 1);
}
