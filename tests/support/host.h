/* What a test needs of the machine that it runs on. */
#pragma once

#include "kernels/kernel.h"

/* An opened kernel, which lasts until the test ends. Skips the test if this host has no source for
 * it. */
const Kernel *test_kernel(const char *spec);

/* Copies that kernel to boot/vmlinuz, where it finds its modules too. */
void test_copy_kernel(const char *spec);

/* Gives the test a cache with the usual kernels, and no saved VM. */
void test_forget_saved_vms(void);

/* Skips the test if the default kernel is the host's own, and lacks @feature. */
void test_need_feature(const char *feature);

/* Mounts an empty tmpfs with @options at @place, for this test and its children alone. FALSE if
 * this account cannot make a mount namespace. */
gboolean test_try_tmpfs(const char *place, const char *options);

/* The same, but skips the test instead. */
void test_mount_tmpfs(const char *place, const char *options);

/* Whether this account can mount in a user namespace, as a share's server has to. The second skips
 * the test if not. */
gboolean test_has_namespaces(void);
void test_need_namespaces(void);

/* If it can, keeps the lasting folder that each QEMU gets out of the real temporary folder. */
void test_try_private_home(void);

/* Installs the coldread under test, so that it is @prefix/bin/coldread. */
void test_install(const char *prefix);

/* Starts @count processes that spin and sleep at random, until the test ends. */
void test_start_hogs(guint count);
