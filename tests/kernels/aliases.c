#include "kernels/modules/set.h"
#include "kernels/tools/tool.h"
#include "tests/kernels/fixtures.h"

#define MODULES "lib/modules/6.99.0/"

static Kernel *open_kernel(void)
{
    fixture_private_cache();
    fixture_image("boot/vmlinuz", .compression = "gzip", .function = "psi_task_change");
    fixture_module(MODULES "my-fs.ko.xz", "xz", "alias=fs-my|alias=shared|depends=base");
    fixture_module(MODULES "base.ko", NULL, "alias=shared|alias=pci:v[0-3]d*|alias=my_fs");
    fixture_module(MODULES "tun.ko", NULL, "alias=devname:net/tun|alias=char-major-10-200");
    fixture_module(MODULES "any.ko", NULL, "alias=devname:any|alias=char-major-7-*");
    test_write(MODULES "junk.ko", "junk");
    return test_keep(fixture_open("boot/vmlinuz"));
}

static char *matches(const Kernel *kernel, const char *name)
{
    g_autoptr(ModuleSet) set = module_set_new(kernel);
    g_auto(GStrv) names = module_set_match(set, name);
    return test_keep(g_strjoinv(" ", names));
}

TEST(a_name_comes_before_an_alias)
{
    const Kernel *kernel = open_kernel();
    ck_assert_str_eq(matches(kernel, "my-fs"), "my_fs");
    ck_assert_str_eq(matches(kernel, "fs-my"), "my_fs");
    ck_assert_str_eq(matches(kernel, "fs_my"), "my_fs");
    ck_assert_str_eq(matches(kernel, "shared"), "base my_fs");
    ck_assert_str_eq(matches(kernel, "pci:v2d77"), "base");
    ck_assert_str_eq(matches(kernel, "pci:v4d77"), "pci:v4d77");
    ck_assert_str_eq(matches(kernel, "/tmp/base.ko"), "_tmp_base_ko");
}

TEST(a_rebuilt_module_renews_the_aliases)
{
    const Kernel *kernel = open_kernel();
    ck_assert_str_eq(matches(kernel, "fs-my"), "my_fs");
    fixture_module(MODULES "my-fs.ko.xz", NULL, "alias=fs-yours");
    ck_assert_str_eq(matches(kernel, "fs-yours"), "my_fs");
    ck_assert_str_eq(matches(kernel, "fs-my"), "fs_my");
}

TEST(a_device_needs_a_name_and_both_numbers)
{
    const Kernel *kernel = open_kernel();
    for (int pass = 0; pass < 2; pass++) {
        g_autoptr(GArray) devices = module_list_devices(kernel);
        ck_assert_uint_eq(devices->len, 1);
        const ModuleDevice *device = &g_array_index(devices, ModuleDevice, 0);
        ck_assert_str_eq(test_format("%s %u:%u", device->path, device->major, device->minor),
                         "/dev/net/tun 10:200");
    }
}

TEST(the_users_files_replace_the_kernels_and_may_need_each_other)
{
    const Kernel *kernel = open_kernel();
    char *top = fixture_module("own/top.ko", NULL, "depends=tun,base");
    char *tun = fixture_module("own/tun.ko", "gzip", "depends=");
    g_autoptr(GPtrArray) modules = kernel_load_modules(kernel, ARGV(top, tun), TRUE, NULL);
    GString *order = test_keep(g_string_new(NULL));
    for (guint i = 0; i < modules->len; i++) {
        const KernelModule *module = modules->pdata[i];
        g_string_append_printf(order, "%s%s ", module->name, module->is_own ? "*" : "");
    }
    ck_assert_str_eq(order->str, "tun* base top* ");
}

TEST(an_unknown_config_has_only_what_is_proven)
{
    g_autoptr(GBytes) bytes = kernel_config_text(open_kernel(), 250, NULL);
    char *text = test_keep(g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
    assert_contains(text, "\nCONFIG_HZ=250\n");
    assert_contains(text, "\nCONFIG_PSI=y\n");
    assert_lacks(text, "CONFIG_SMP");
}
