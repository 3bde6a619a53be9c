#include "tests/runner/scenario/fixture.h"

#include "runner/base/error.h"

Scenario *load_good(const char *text)
{
    g_autoptr(GError) error = NULL;
    Scenario *scenario = scenario_parse("s.yaml", text, NULL, &error);

    assert_no_error(error);
    return test_keep(scenario);
}

char *load_bad(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_parse("s.yaml", text, NULL, &error);

    ck_assert_msg(!scenario, "accepted: %.500s", text);
    ck_assert(error_is_usage(error));
    return test_format("%s", error->message);
}
