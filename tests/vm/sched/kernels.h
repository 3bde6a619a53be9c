#pragma once

#include "tests/support/process.h"

/* A test on one kernel with sched_ext, and a slow one on the others. @param is the kernel. */
#define SCX_TEST(name)                                                                             \
    static void name##_body(const char *param);                                                    \
    TEST_EACH(name, "default")                                                                     \
    {                                                                                              \
        name##_body(param);                                                                        \
    }                                                                                              \
    SLOW_TEST_EACH(name##_too, "debian:7.3", "small")                                              \
    {                                                                                              \
        name##_body(param);                                                                        \
    }                                                                                              \
    static void name##_body(const char *param)

#define SCX_KERNELS "default", "debian:7.3", "small"

static inline char *test_scheduler(const char *name)
{
    return test_build_path(test_format("tests/schedulers/%s.bpf.o", name));
}
