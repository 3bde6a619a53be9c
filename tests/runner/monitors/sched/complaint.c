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

static char *complaint_of_log(const char *log)
{
    return test_keep(scheduler_complaint(
        test_format("libbpf: prog 'pick': BPF program load failed: Permission denied\n"
                    "-- BEGIN PROG LOAD LOG --\n%sprocessed 9 insns\n-- END PROG LOAD LOG --\n",
                    log)));
}

TEST(the_error_comes_with_its_line_and_without_the_advice)
{
    ck_assert_str_eq(complaint_of_log("; a = 1; @ mine.c:3\n0: (b7) r0 = 0\n"
                                      "; b[a] = 2; @ mine.c:4\n1: (63) *(u32 *)(r1 +0) = r2\n"
                                      "invalid access to map value\nR1 is outside\n\n"
                                      "Verification failed: Memory Safety: Bounds\n\n"
                                      "At:\n  pick @ mine.c:4:2\n\nSuggestion:\n  Check it.\n\n"),
                     "the verifier rejected pick at mine.c:4 (b[a] = 2;): invalid access to map "
                     "value; R1 is outside");
    ck_assert_str_eq(complaint_of_log("back-edge from insn 4 to 2\n\n"
                                      "Verification failed: Program Structure\n\n"
                                      "At:\n  pick @ mine.c:7:2\n\nSuggestion:\n  Bound it.\n\n"),
                     "the verifier rejected pick at mine.c:7: back-edge from insn 4 to 2");
    ck_assert_str_eq(complaint_of_log("0: (b7) r0 = 0\n\nVerification failed: Policy: No\n\n"),
                     "the verifier rejected pick: Policy: No");
}

TEST(the_cause_is_not_crowded_out_by_its_echoes)
{
    ck_assert_str_eq(
        test_keep(scheduler_complaint("libbpf: extern 'f': not found\n"
                                      "libbpf: failed to load object 'mine'\n"
                                      "libbpf: failed to load BPF skeleton 'mine': -3\n"
                                      "Failed to load skel\n")),
        "it said: libbpf: extern 'f': not found; Failed to load skel");
}
