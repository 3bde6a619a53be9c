#include "host/vm/shape.h"
#include "host/arch/x86_64/x86_64.h"
#include "tests/support/test.h"

TEST(the_last_word_on_a_cpu_feature_counts)
{
    VmShape shape = {.five_level = TRUE,
                     .cpu_features = test_format("+pcid,-smap,+tsc_adjust,-pcid,+smap")};
    g_auto(GStrv) wanted = vm_shape_wanted_features(&shape, &arch_x86_64);
    ck_assert_str_eq(test_keep(g_strjoinv(" ", wanted)), "la57 tsc-adjust smap");
}
