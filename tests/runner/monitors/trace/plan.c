#include "runner/monitors/trace/plan/plan.h"
#include "tests/support/test.h"

enum { FIRST_ENTRY, SECOND_ENTRY, FIRST_EXIT, SECOND_EXIT, SITES };

/* One timed function, "f", of which the kernel has two copies. Each probe has a site of its own. */
static Plan *two_copies(void)
{
    static char name[] = "f";
    Plan *plan = test_keep(g_new0(Plan, 1));
    PlanFunction function = {name, .is_timed = TRUE, .sites = 2};
    plan->functions = g_array_append_val(g_array_new(FALSE, FALSE, sizeof function), function);
    plan->notes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(PlanNote)), SITES);
    plan->tables[TRACE_TABLE_SITES] = g_array_new(FALSE, FALSE, sizeof(TraceSite));
    plan->tables[TRACE_TABLE_PROBES] = g_array_new(FALSE, FALSE, sizeof(TraceProbe));
    for (guint i = 0; i < SITES; i++) {
        TraceSite site = {.first_probe = i};
        TraceProbe probe = {i < FIRST_EXIT ? TRACE_ROLE_ENTRY : TRACE_ROLE_EXIT, .last = 1,
                            .entry = i % 2};
        g_array_append_val(plan->tables[TRACE_TABLE_SITES], site);
        g_array_append_val(plan->tables[TRACE_TABLE_PROBES], probe);
    }
    return plan;
}

TEST(a_function_is_absent_once_each_copy_has_lost_its_entry_or_its_exit)
{
    Plan *plan = two_copies();
    const PlanFunction *function = &g_array_index(plan->functions, PlanFunction, 0);
    plan_drop_site(plan, FIRST_EXIT, "no");
    plan_drop_site(plan, FIRST_ENTRY, "no");
    plan_drop_site(plan, SITES, "there is no such site");
    ck_assert_ptr_null(function->absent);
    plan_drop_site(plan, SECOND_EXIT, "never");
    ck_assert_pstr_eq(function->absent, "the kernel would not probe \"f\": never");
}
