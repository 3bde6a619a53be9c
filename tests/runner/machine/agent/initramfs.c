#include "runner/machine/agent/files/initramfs.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

static GBytes *build_for(const char *spec)
{
    g_autoptr(GError) error = NULL;
    const Kernel *kernel = test_kernel(spec);
    g_autoptr(Initramfs) initramfs = initramfs_new(kernel, &error);
    assert_no_error(error);
    GBytes *image = initramfs_pack(initramfs, &error);
    assert_no_error(error);
    return image;
}

static gboolean holds(GBytes *image, const char *text)
{
    return memmem(g_bytes_get_data(image, NULL), g_bytes_get_size(image), text, strlen(text)) !=
           NULL;
}

TEST(is_the_same_every_time)
{
    g_autoptr(GBytes) first = build_for("debian:6.1");
    g_usleep(G_USEC_PER_SEC); /* cpio keeps times in seconds */
    g_autoptr(GBytes) second = build_for("debian:6.1");
    ck_assert(g_bytes_equal(first, second));
}

TEST(has_only_the_modules_that_a_kernel_needs)
{
    g_autoptr(GBytes) modular = build_for("debian:6.1");
    g_autoptr(GBytes) built_in = build_for("debian:6.18");
    ck_assert(holds(modular, "-virtio_console"));
    ck_assert(!holds(built_in, "-virtio_console"));
}
