#include "runner/monitors/sched/complaint.h"
#include "tests/support/test.h"

TEST(the_complaint_is_the_verifiers_or_the_last_lines)
{
    static const char rejected[] = "libbpf: prog 'pick': -- BEGIN PROG LOAD LOG --\n"
                                   "0: (b7) r0 = 0\nR1 is bad\nprocessed 9 insns\n"
                                   "-- END PROG LOAD LOG --\nlibbpf: failed\n";
    ck_assert_str_eq(test_keep(scheduler_complaint(rejected)),
                     "the verifier rejected pick: R1 is bad");
    ck_assert_str_eq(test_keep(scheduler_complaint(strstr(rejected, "0: (b7)"))),
                     "the verifier rejected a program: R1 is bad");
    ck_assert_str_eq(test_keep(scheduler_complaint("a\nb\n\nc\nd\n\n")), "it said: b; c; d");
    ck_assert_ptr_null(scheduler_complaint("\n"));
}
