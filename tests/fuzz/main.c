/* One libFuzzer program for every target; $FUZZ_TARGET chooses. */
#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static const struct {
    const char *name;
    void (*run)(const guint8 *data, size_t size);
} targets[] = {
    {.name = "scenario", .run = fuzz_scenario}, {.name = "policy", .run = fuzz_policy},
    {.name = "protocol", .run = fuzz_protocol}, {.name = "image", .run = fuzz_image},
    {.name = "snapshot", .run = fuzz_snapshot}, {.name = "expression", .run = fuzz_expression},
    {.name = "walkers", .run = fuzz_walkers},   {.name = "tap", .run = fuzz_tap},
    {.name = "figure", .run = fuzz_figure},
};

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (guint i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(g_getenv("FUZZ_TARGET"), targets[i].name) == 0) {
            targets[i].run(data, size);
            return 0;
        }
    }
    g_error("FUZZ_TARGET names no target");
    return 0;
}
