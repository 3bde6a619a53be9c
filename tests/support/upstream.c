#include "tests/support/upstream.h"

#include "tests/support/host.h"
#include "tests/support/process.h"

static char *script(const char *name)
{
    return test_source_path(test_format("tests/upstream/%s.sh", name));
}

/* Tests that run at the same time may want the same folder. */
static char *lock_of(const char *folder)
{
    return test_format("%s.lock", folder);
}

static char *unpack_source(const char *series)
{
    if (!test_keep(g_find_program_in_path("clang-22")))
        test_skip("needs the package clang-22");
    char *source = test_build_path(test_format("tests/linux-source-%s", series));
    Outcome *fetch =
        run_program("flock", lock_of(source), script("fetch-linux-source"), series, source);
    if (fetch->status == 77)
        test_skip("%s", g_strchomp(fetch->err));
    assert_status(fetch, 0);
    return source;
}

static const char *btf_of(const char *series)
{
    return test_kernel(test_format("debian:%s", series))->btf_path;
}

char *test_example_scheduler(const char *series, const char *name)
{
    char *folder = test_build_path(test_format("tests/sched_ext-%s", series));
    const char *btf = g_str_equal(series, "6.12") ? test_kernel("small")->btf_path : btf_of(series);
    assert_status(run_program("flock", lock_of(folder), script("build-schedulers"),
                              unpack_source(series), btf, folder),
                  0);
    return test_format("%s/%s", folder, name);
}

char *test_selftests(const char *series, const char *collection, const char *setting)
{
    char *folder = test_build_path(test_format("tests/kselftests-%s-%s", collection, series));
    char *btf = test_format("VMLINUX_BTF=%s", btf_of(series));
    assert_status(run_program("flock", lock_of(folder), script("build-kselftests"),
                              unpack_source(series), collection, folder, "CLANG=clang-22", btf,
                              setting),
                  0);
    return folder;
}
