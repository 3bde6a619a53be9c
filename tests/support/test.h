/* Declares Check tests. A test's name is its file's path under tests/, then its own name:
 * "vm/core/pressure/spinners_stall". Each runs in a process and a folder of its own.
 *
 *     TEST(adds_up) { ck_assert_int_eq(1 + 1, 2); }
 *     TEST_EACH(boots, "debian:6.1", "debian:6.12") { ... param ... }
 *
 * What the functions here return lasts until the test ends; do not free it. */
#pragma once

#include <check.h>
#include <glib.h>

typedef void (*TestBody)(const char *param);

void test_register(const char *file, const char *name, TestBody body, gboolean slow,
                   const char *const *params);

#define TEST_DECLARE(name, slow, ...)                                                              \
    static void name(const char *param);                                                           \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        static const char *const params[] = {__VA_ARGS__, NULL};                                   \
        test_register(__FILE__, #name, name, slow, params);                                        \
    }                                                                                              \
    static void name(G_GNUC_UNUSED const char *param)

#define TEST(name) TEST_DECLARE(name, FALSE, NULL)
#define TEST_EACH(name, ...) TEST_DECLARE(name, FALSE, __VA_ARGS__)

/* Run only with --slow: by `make test-all`, and in benchmarks by `make bench`. */
#define SLOW_TEST(name) TEST_DECLARE(name, TRUE, NULL)
#define SLOW_TEST_EACH(name, ...) TEST_DECLARE(name, TRUE, __VA_ARGS__)

#define STOCK_KERNELS "debian:6.1", "debian:6.12", "debian:6.18", "debian:7.3"

/* Ends the test as skipped, which is not a pass. */
G_NORETURN void test_skip(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints a figure under the test's result. */
void test_report(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Keeps @pointer reachable until the test ends, and returns it. */
void *test_keep(void *pointer);
char *test_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* @name inside the test's own folder, which is also its working directory. */
char *test_path(const char *name);

/* Writes a file there, making folders as needed, and returns its path. */
char *test_write(const char *name, const char *text);
char *test_read(const char *path);

/* Paths in the source tree and in the build folder. */
char *test_source_path(const char *name);
char *test_build_path(const char *name);

/* Fails the test, with the error's message, unless @error is NULL. */
#define assert_no_error(error) ck_assert_msg(!(error), "%s", (error) ? (error)->message : "")

#define assert_contains(text, part) test_assert_contains(text, part, TRUE, __FILE__, __LINE__)
#define assert_lacks(text, part) test_assert_contains(text, part, FALSE, __FILE__, __LINE__)
#define assert_between(value, low, high)                                                           \
    test_assert_between(value, low, high, #value, __FILE__, __LINE__)

void test_assert_contains(const char *text, const char *part, gboolean wanted, const char *file,
                          int line);
void test_assert_between(double value, double low, double high, const char *what, const char *file,
                         int line);
