/* Programs from Debian's kernel source, which are built on first use and kept in the build folder.
 * Each function skips the test if this host cannot get the source or the compiler. */
#pragma once

#include <glib.h>

/* The path of @name, such as "scx_simple" or "scx_simple.bpf.o", from tools/sched_ext of @series.
 * It is built for the kernel debian:@series, or for `small` if that is 6.12: Debian's has no
 * sched_ext. */
char *test_example_scheduler(const char *series, const char *name);

/* Where a collection of selftests is installed. @setting is one more argument for make, or NULL. */
char *test_selftests(const char *series, const char *collection, const char *setting);
