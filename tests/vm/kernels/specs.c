#include "host/base/files.h"
#include "kernels/tools/tool.h"
#include "tests/kernels/fixtures.h"

/* In every stock kernel this is a module with dependencies, and the sysctl exists only once it is
 * loaded. */
static const char scenario[] = "duration: 200ms\n"
                               "modules: [nf_conntrack]\n"
                               "sysctls: {net.netfilter.nf_conntrack_max: 1000}\n"
                               "cgroups: {a: {work: [{kind: spin}]}}\n";

static void assert_booted_with_modules(const Outcome *run, const char *folder, const Kernel *kernel)
{
    assert_status(run, 0);
    JsonNode *result = json_load(test_format("%s/result.json", folder));
    ck_assert_str_eq(json_text(result, "kernel sha256"), kernel->sha256);
    ck_assert_str_eq(json_text(result, "kernel release"), kernel->release);
}

static void boot_and_forget(const char *spec, const Kernel *original)
{
    Outcome *run = run_scenario(scenario, "-k", spec);

    coldread("kernel", "rm", spec);
    assert_booted_with_modules(run, run->folder, original);
}

/* Copies the image and the modules that a run needs. Returns the modules' names, a line each. */
static char *copy_kernel(const Kernel *kernel, const char *image_path, const char *modules_dir)
{
    g_autoptr(GPtrArray) modules = kernel_load_modules(
        kernel, ARGV("virtio_pci", "virtio_console", "virtio_blk", "nf_conntrack"), TRUE, NULL);
    const char *names = "";

    fixture_save(image_path, test_keep(files_map_input(kernel->image_path, NULL)));
    for (guint i = 0; i < modules->len; i++) {
        const KernelModule *module = modules->pdata[i];
        fixture_save(test_format("%s/%s.ko", modules_dir, module->name), module->contents);
        names = test_format("%s%s.ko\n", names, module->name);
    }
    return test_format("%s", names);
}

/* On 6.1, even the console that the agent speaks through is a module. */
static Kernel *lay_out_files(void)
{
    Kernel *kernel = fixture_open("debian:6.1");

    copy_kernel(kernel, test_format("files/boot/vmlinuz-%s", kernel->release),
                test_format("files/lib/modules/%s/kernel", kernel->release));
    return kernel;
}

TEST_EACH(boots_a_package, "it's, \"odd\".deb", "kernel.rpm")
{
    g_autoptr(Kernel) kernel = lay_out_files();
    boot_and_forget(fixture_package(param, "files"), kernel);
}

TEST(boots_a_build_tree)
{
    g_autoptr(Kernel) kernel = fixture_open("debian:6.1");

    test_write("tree/modules.order", copy_kernel(kernel, "tree/arch/x86/boot/bzImage", "tree"));
    test_write("tree/.config", test_read(kernel->config_path));
    test_write("tree/Makefile", "");
    boot_and_forget("tree", kernel);
}

TEST(boots_from_apt)
{
    g_autoptr(Kernel) kernel = lay_out_files();

    fixture_apt_repository("repository");
    fixture_apt_package("repository", "linux-image-coldread-test", "1", NULL, "files");
    boot_and_forget("apt:linux-image-coldread-test", kernel);
}

TEST(boots_the_hosts_kernel)
{
    g_autoptr(Kernel) kernel = fixture_open("default");
    const char *unshare = geteuid() == 0 ? "unshare -m" : "unshare -cm --keep-caps";

    if (run_shell("%s mount -t tmpfs none /boot", unshare)->status != 0)
        test_skip("a mount namespace, for a /boot of the test's own, cannot be had here");
    copy_kernel(kernel, test_format("boot/vmlinuz-%s", g_strchomp(run_program("uname", "-r")->out)),
                test_format("boot/lib/modules/%s", kernel->release));
    test_write("scenario.yaml", scenario);
    Outcome *run = run_shell("%s sh -c 'mount --bind boot /boot && "
                             "$COLDREAD run scenario.yaml -k host --into run'",
                             unshare);
    coldread("kernel", "rm", "host");
    assert_booted_with_modules(run, "run", kernel);
}

TEST_EACH(loads_compressed_modules, "debian:6.12", "debian:7.3")
{
    g_autoptr(Kernel) kernel = fixture_open(param);
    Outcome *run = run_scenario(scenario, "-k", param);

    assert_contains(run_program("find", kernel->modules_dir, "-name", "nf_conntrack.*")->out,
                    ".ko.xz");
    assert_booted_with_modules(run, run->folder, kernel);
}

TEST(names_what_a_kernel_lacks)
{
    Outcome *no_btf = run_scenario(scenario, "-k",
                                   fixture_image("bzImage", .compression = "gzip", .no_btf = TRUE));
    assert_status(no_btf, 2);
    assert_contains(no_btf->err, "has no BTF");

    g_autoptr(Kernel) kernel = fixture_open("debian:6.1");
    Outcome *bare =
        run_scenario("cgroups: {a: {}}", "-k",
                     fixture_save("vmlinuz", test_keep(files_map_input(kernel->image_path, NULL))));
    coldread("kernel", "rm", "vmlinuz");
    assert_verdict(bare, "broken");
    assert_reason(bare, "CONFIG_VIRTIO_");
}

/* Each function in the table of features is checked against what the config says. */
TEST_EACH(knows_features_as_the_config_does, STOCK_KERNELS)
{
    g_autoptr(Kernel) kernel = fixture_open(param);

    for (const char *const *name = kernel_feature_names(); *name; name++) {
        g_autofree char *reason = NULL;
        if (!kernel_has_feature(kernel, *name, &reason))
            assert_contains(reason, "was built without");
    }
    ck_assert(kernel_has_feature(kernel, "psi", NULL));
    ck_assert_int_eq(kernel_has_feature(kernel, "sched_ext", NULL),
                     strverscmp(param, "debian:6.18") >= 0);
}
