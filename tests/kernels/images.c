#include "kernels/image/image.h"
#include "kernels/tools/tool.h"
#include "tests/kernels/fixtures.h"

#include <elf.h>
#include <sys/stat.h>

TEST_EACH(reads_a_bzimage, "gzip", "bzip2", "lzma", "xz", "lz4", "zstd")
{
    fixture_private_cache();
    fixture_image("a \"b\", c/bz*Image", .compression = param, .function = "psi_task_change",
                  .config = "CONFIG_PSI=y\n# CONFIG_NUMA is not set\nCONFIG_NAME=\"a b\"\n");
    g_autoptr(Kernel) kernel = fixture_open("a \"b\", c/bz*Image");

    ck_assert_str_eq(kernel->release, "6.99.0");
    assert_contains(run_program("sha256sum", "a \"b\", c/bz*Image")->out, kernel->sha256);
    assert_status(run_program("cmp", "a \"b\", c/bz*Image", kernel->image_path), 0);
    ck_assert_str_eq(kernel_config_value(kernel, "CONFIG_PSI"), "y");
    ck_assert_str_eq(kernel_config_value(kernel, "NUMA"), "n");
    ck_assert_str_eq(kernel_config_value(kernel, "NAME"), "a b");
    ck_assert(kernel_has_feature(kernel, "psi", NULL));
    ck_assert(g_file_test(kernel->state_dir, G_FILE_TEST_IS_DIR));
    ck_assert_ptr_null(kernel->elf_path);
}

TEST(names_why_a_file_cannot_be_used)
{
    fixture_private_cache();
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    test_write("source/Kconfig", "");
    fixture_image("two/vmlinuz-1", .compression = "gzip");
    fixture_image("two/vmlinuz-2", .compression = "gzip");
    GBytes *whole = fixture_image_bytes(&(FakeImage){.compression = "xz"});
    const char *cases[][2] = {
        {test_write("text", "hello\n"), "text: not a Linux kernel"},
        {test_write("empty", ""), "the file is empty"},
        {test_write("initrd", "070701000"), "an initramfs"},
        {coldread_path(), "it is a program"},
        {fixture_image("arm", .machine = EM_AARCH64), "another architecture"},
        {fixture_image("no-btf", .compression = "gzip", .no_btf = TRUE), "CONFIG_DEBUG_INFO_BTF=y"},
        {fixture_image("no-pvh", .no_pvh = TRUE), "CONFIG_PVH=y"},
        {fixture_image("climber", .release = "6/../../x"), "no \"Linux version\" banner"},
        {fixture_save("cut", test_keep(g_bytes_new_from_bytes(whole, 0, 1100))), "cut short"},
        {"fifo", "not a regular file"},
        {"source", "source that is not built"},
        {"two", "holds 2 kernels"},
        {"./missing", "No such file"},
        {"missing", "coldread kernel list"},
        {"", "no kernel \"\""},
        {"6.18", "did you mean debian:6.18?"},
        {"debian:new", "not a kernel series"},
        {"apt:-oDebug=1", "not the name of a package"},
        {"apt:linux-*", "not the name of a package"},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(fixture_refusal(cases[i][0], HOST_ERROR_INVALID), cases[i][1]);
}

TEST(survives_corrupt_images)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    GBytes *seeds[] = {fixture_image_bytes(&(FakeImage){.config = "CONFIG_A=y\n"}),
                       fixture_image_bytes(&(FakeImage){.compression = "lz4"})};
    guint refused = 0, rounds = 3000;

    for (guint round = 0; round < rounds; round++) {
        gsize size = 0;
        const void *seed = g_bytes_get_data(seeds[round % 2], &size);
        if (round % 7 == 0)
            size = g_rand_int_range(random, 1, (gint32)size);
        guint8 *data = g_memdup2(seed, size);
        for (int flips = g_rand_int_range(random, 1, 6); flips > 0; flips--)
            data[g_rand_int_range(random, 0, (gint32)size)] = g_rand_int(random);

        g_autoptr(GBytes) file = g_bytes_new_take(data, size);
        g_autoptr(GError) error = NULL;
        g_autoptr(KernelImage) image = kernel_image_parse(file, &error);
        ck_assert(image || g_error_matches(error, HOST_ERROR, HOST_ERROR_INVALID));
        refused += !image;
    }
    assert_between(refused, 0.2 * rounds, 0.95 * rounds);
}

TEST(finds_the_parts_of_a_build_tree)
{
    fixture_private_cache();
    fixture_image("tree/arch/x86/boot/bzImage", .compression = "gzip");
    fixture_image("tree/vmlinux", .symbols = TRUE);
    fixture_module("tree/drivers/a-b.ko", NULL, "depends=");
    fixture_module("tree/drivers/stale.ko", NULL, "depends=");
    test_write("tree/modules.order", "drivers/a-b.o\n");
    test_write("tree/.config", "CONFIG_A_B=m\n");
    test_write("tree/Makefile", "");

    const char *specs[] = {"tree", "tree/arch/x86/boot/bzImage", "tree/vmlinux"};
    for (gsize i = 0; i < G_N_ELEMENTS(specs); i++) {
        g_autoptr(Kernel) kernel = fixture_open(specs[i]);
        ck_assert_pstr_eq(kernel->elf_path, test_path("tree/vmlinux"));
        ck_assert_pstr_eq(kernel_config_value(kernel, "A_B"), "m");
        ck_assert_str_eq(fixture_module_order(kernel, "a_b"), "a_b");
        assert_contains(fixture_module_order(kernel, "stale"), "has no module \"stale\"");
    }

    fixture_image("tree/vmlinux", .symbols = TRUE, .release = "6.99.1");
    g_autoptr(Kernel) behind = fixture_open("tree");
    ck_assert_ptr_null(behind->elf_path);
}

TEST(orders_modules_by_their_dependencies)
{
    fixture_private_cache();
    fixture_image("boot/vmlinuz", .compression = "gzip");
    fixture_module("lib/modules/6.99.0/top.ko.xz", "xz", "a=b|depends=left-one,right,inside");
    fixture_module("lib/modules/6.99.0/x/left_one.ko.zst", "zstd", "depends=base");
    fixture_module("lib/modules/6.99.0/right.ko.gz", "gzip", "depends=base|softdep=pre: no soft");
    fixture_module("lib/modules/6.99.0/base.ko", NULL, "depends=|softdep=post: loop");
    fixture_module("lib/modules/6.99.0/soft_generic.ko", NULL, "depends=");
    fixture_module("lib/modules/6.99.0/loop.ko", NULL, "depends=loop");
    fixture_module("lib/modules/6.99.0/orphan.ko", NULL, "depends=lost");
    test_write("lib/modules/6.99.0/junk.ko", "junk");
    test_write("lib/modules/6.99.0/modules.builtin", "kernel/inside.ko\n");
    g_autoptr(Kernel) kernel = fixture_open("boot/vmlinuz");

    ck_assert_str_eq(fixture_module_order(kernel, "top"), "base left_one soft_generic right top");
    ck_assert_str_eq(fixture_module_order(kernel, "inside"), "");
    ck_assert_str_eq(fixture_module_order(kernel, "loop"), "loop");
    assert_contains(fixture_module_order(kernel, "orphan"), "orphan: Linux 6.99.0 has no module");
    assert_contains(fixture_module_order(kernel, "junk"), "is not a kernel module");

    g_autoptr(GPtrArray) optional =
        kernel_load_modules(kernel, (const char *[]){"absent", "base", "base", NULL}, FALSE, NULL);
    ck_assert_uint_eq(optional->len, 1);
}

static char *why_not(const Kernel *kernel, const char *feature)
{
    char *reason = NULL;

    ck_assert(!kernel_has_feature(kernel, feature, &reason));
    return test_keep(reason);
}

TEST(knows_features_without_a_config)
{
    fixture_private_cache();
    g_autoptr(Kernel) kernel =
        fixture_open(fixture_image("bare", .compression = "xz", .function = "scx_bpf_create_dsq"));

    ck_assert_ptr_null(kernel_config_value(kernel, "PSI"));
    ck_assert(kernel_has_feature(kernel, "sched_ext", NULL));
    ck_assert(kernel_has_feature(kernel, "CONFIG_SCHED_CLASS_EXT", NULL));
    assert_contains(why_not(kernel, "irq_pressure"), "without CONFIG_IRQ_TIME_ACCOUNTING");
    assert_contains(why_not(kernel, "CONFIG_ZRAM"), "config is unknown");
    assert_contains(why_not(kernel, "CONFIG_ZRAM=n"), "config is unknown");
    assert_contains(why_not(kernel, "virtio_console"), "module virtio_console was not found");
    assert_contains(why_not(kernel, "warp"), "no feature called");
    assert_contains(fixture_module_order(kernel, "zram"), "comes without modules");
}

TEST(knows_an_option_by_its_value)
{
    fixture_private_cache();
    g_autoptr(Kernel) kernel = fixture_open(fixture_image(
        "image", .compression = "gzip", .config = "CONFIG_A=y\nCONFIG_HZ=250\nCONFIG_S=\"a b\"\n"));

    for (const char *const *held =
             ARGV("CONFIG_A=y", "CONFIG_HZ=250", "CONFIG_B=n", "CONFIG_S=\"a b\"");
         *held; held++)
        ck_assert_msg(kernel_has_feature(kernel, *held, NULL), "%s", *held);
    ck_assert_str_eq(why_not(kernel, "CONFIG_HZ=1000"), "the kernel has CONFIG_HZ=250");
    ck_assert_str_eq(why_not(kernel, "CONFIG_A=n"), "the kernel has CONFIG_A=y");
}
