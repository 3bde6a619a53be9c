#include "host/base/suggest.h"
#include "tests/support/test.h"

TEST(slips_get_a_suggestion_and_nonsense_none)
{
    const char *words[] = {"duration", "cgroups", "steps", NULL};
    ck_assert_str_eq(suggest_nearest("duartion", words), "duration");
    ck_assert_str_eq(suggest_nearest("Cgroup", words), "cgroups");
    ck_assert_ptr_null(suggest_nearest("banana", words));
}
