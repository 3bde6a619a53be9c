/* The loader that takes the place of a compressed kernel, for an emulated guest. */
#include "host/base/files.h"
#include "kernels/image/hollow.h"
#include "kernels/image/image.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

#define UNMOVED "ffffffff81000000 T _text\n  01000000-"

static char *find_kernel(const char *spec, const char *arguments, const char *memory)
{
    Outcome *boot = coldread("exec", "-k", spec, "--accel", "tcg", "--cold", "--userland",
                             "minimal", "--memory", memory, "--append", arguments, "--",
                             "grep -m1 -w _text /proc/kallsyms; grep 'Kernel code' /proc/iomem");
    assert_status(boot, 0);
    return boot->out;
}

TEST_EACH(takes_the_place_of_a_stock_kernel, "debian:6.12", "debian:6.18", "debian:7.3")
{
    const Kernel *kernel = test_kernel(param);
    GBytes *image = test_keep(files_map(kernel->image_path, NULL));
    g_autoptr(GBytes) hollow = hollow_image_new(kernel->arch, image);
    ck_assert_ptr_nonnull(hollow);
    ck_assert_uint_eq(g_bytes_get_size(hollow), g_bytes_get_size(image));
    const ArchLoader *loader = kernel->arch->image->loader;
    g_autoptr(GBytes) unpacked = kernel_image_unpack(kernel->arch->image, image, NULL);
    g_autoptr(GArray) pieces = loader->make_pieces(image, unpacked);
    ck_assert_ptr_nonnull(pieces);

    /* A table of relocations that is cut short, or has an address outside the kernel. */
    gsize size = g_bytes_get_size(unpacked);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(unpacked, 0, size - 1);
    ck_assert_ptr_null(loader->make_pieces(image, cut));
    guint8 *bytes = g_memdup2(g_bytes_get_data(unpacked, NULL), size);
    bytes[size - 1] = 0x7f;
    g_autoptr(GBytes) stray = g_bytes_new_take(bytes, size);
    ck_assert_ptr_null(loader->make_pieces(image, stray));
}

/* Only the loader reads the address that the header prefers, and it is then not the kernel's. */
TEST(an_image_that_turns_out_not_to_suit_it_is_booted_as_it_is)
{
    test_copy_kernel("debian:6.18");
    assert_status(run_shell("printf '\\2' | dd of=boot/vmlinuz bs=1 seek=$((0x25b)) conv=notrunc"),
                  0);
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    assert_contains(find_kernel("boot/vmlinuz", "nokaslr", "256M"), UNMOVED);
}

/* Two boots agree on both addresses less than once in a million times. */
SLOW_TEST_EACH(kaslr_stays_the_kernels_choice, STOCK_KERNELS)
{
    char *first = find_kernel(param, "quiet", "8G");
    assert_lacks(first, UNMOVED);
    ck_assert_str_ne(first, find_kernel(param, "quiet", "8G"));
    assert_contains(find_kernel(param, "nokaslr", "256M"), UNMOVED);
}
