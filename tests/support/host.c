#include "tests/support/host.h"

#include "host/vm/workspace/home.h"
#include "tests/support/process.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

const Kernel *test_kernel(const char *spec)
{
    g_autoptr(GError) error = NULL;
    const Kernel *kernel = test_keep(kernel_open(spec, NULL, NULL, &error));
    if (g_error_matches(error, HOST_ERROR, HOST_ERROR_UNAVAILABLE))
        test_skip("%s", error->message);
    assert_no_error(error);
    return kernel;
}

void test_copy_kernel(const char *spec)
{
    const Kernel *kernel = test_kernel(spec);
    assert_status(
        run_shell(
            "mkdir -p boot lib/modules && cp '%s' boot/vmlinuz && "
            "ln -s \"$(find '%s' -type d -name kernel -prune -printf %%h -quit)\" lib/modules/%s",
            kernel->image_path, kernel->modules_dir, kernel->release),
        0);
}

void test_forget_saved_vms(void)
{
    g_autofree char *usual = kernel_cache_root();
    assert_status(run_program("mkdir", "-p", "cache/coldread"), 0);
    assert_status(run_program("ln", "-s", test_format("%s/kernels-v1", usual), "cache/coldread"),
                  0);
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
}

void test_need_feature(const char *feature)
{
    if (g_str_equal(test_keep(kernel_default_spec()), "host") &&
        !kernel_has_feature(test_kernel("host"), feature, NULL))
        test_skip("the host's kernel has no %s", feature);
}

gboolean test_try_tmpfs(const char *place, const char *options)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return FALSE;
    ck_assert_int_eq(g_mkdir_with_parents(place, 0777), 0);
    assert_status(run_program("mount", "-t", "tmpfs", "-o", options, "none", place), 0);
    return TRUE;
}

void test_mount_tmpfs(const char *place, const char *options)
{
    if (!test_try_tmpfs(place, options))
        test_skip("this account cannot make a mount namespace");
}

gboolean test_has_namespaces(void)
{
    return run_program("unshare", "-rm", "mount", "--rbind", ".", ".")->status == 0;
}

void test_need_namespaces(void)
{
    if (!test_has_namespaces())
        test_skip("this account cannot mount in a user namespace");
}

void test_try_private_home(void)
{
    g_autofree char *home = home_find(NULL);
    ck_assert_ptr_nonnull(home);
    test_try_tmpfs(home, "size=512m,mode=700");
}

void test_install(const char *prefix)
{
    assert_status(
        run_shell("meson install -C '%s' --no-rebuild --quiet --destdir \"$PWD/stage\" && "
                  "mv \"$(dirname \"$(find stage -type d -name bin)\")\" '%s'",
                  test_build_path("."), prefix),
        0);
}

/* A neighbour that comes and goes. */
static void start_hog(guint32 seed)
{
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Where the host shares its CPUs out by machine, hogs in one would count as one. */
    setsid();
    for (GRand *random = g_rand_new_with_seed(seed);;
         g_usleep(g_rand_int_range(random, 0, 2000000))) {
        gint64 end_us = g_get_monotonic_time() + g_rand_int_range(random, 0, 3000000);
        while (g_get_monotonic_time() < end_us)
            ;
    }
}

void test_start_hogs(guint count)
{
    for (guint i = 0; i < count; i++)
        start_hog(i);
}
