#include "kernels/fetch/apt.h"
#include "kernels/image/locate.h"
#include "tests/kernels/fixtures.h"

#include <sys/utsname.h>

static void lay_out_split_kernel(const char *release)
{
    fixture_image(test_format("binary/usr/lib/modules/%s/vmlinuz", release), .compression = "zstd",
                  .release = release);
    test_write(test_format("base/usr/lib/modules/%s/config", release), "CONFIG_DISK=m\n");
    fixture_module(test_format("modules/usr/lib/modules/%s/kernel/disk.ko.xz", release), "xz",
                   "depends=");
    test_write("docs/usr/share/doc/README", "text");
}

static void assert_whole(const Kernel *kernel, const char *release)
{
    ck_assert_str_eq(kernel->release, release);
    ck_assert_pstr_eq(kernel_config_value(kernel, "DISK"), "m");
    ck_assert_str_eq(fixture_module_order(kernel, "disk"), "disk");
}

TEST_EACH(opens_a_package, "k.deb", "k.rpm")
{
    fixture_private_cache();
    fixture_image("files/boot/vmlinuz-6.99.0", .compression = "xz");
    test_write("files/boot/config-6.99.0", "CONFIG_DISK=m\n");
    fixture_module("files/lib/modules/6.99.0/kernel/disk.ko", NULL, "depends=");
    g_autoptr(Kernel) kernel = fixture_open(fixture_package(param, "files"));
    assert_whole(kernel, "6.99.0");

    assert_status(run_shell("head -c -200 %s > cut", param), 0);
    assert_contains(fixture_refusal("cut", HOST_ERROR_INVALID), "damaged or cut short");

    test_write("docs/usr/share/doc/README", "text");
    assert_contains(fixture_refusal(fixture_package(param, "docs"), HOST_ERROR_INVALID),
                    "holds no kernel image");
}

TEST(completes_a_package_from_those_beside_it)
{
    fixture_private_cache();
    lay_out_split_kernel("7.9.0");
    fixture_package("kernel-core-7.9.0.rpm", "binary");
    fixture_package("kernel-modules-7.9.0.rpm", "base");
    g_autoptr(Kernel) partial = fixture_open("kernel-core-7.9.0.rpm");
    assert_contains(fixture_module_order(partial, "disk"), "has no module");

    fixture_package("kernel-modules-core-7.9.0.rpm", "modules");
    g_autoptr(Kernel) kernel = fixture_open("kernel-core-7.9.0.rpm");
    assert_whole(kernel, "7.9.0");
}

TEST(keeps_a_package_inside_its_folder)
{
    fixture_private_cache();
    test_write("vmlinuz", "text");
    assert_status(run_shell("echo 2.0 > debian-binary && "
                            "tar -cf data.tar --transform 's,^,../../,' vmlinuz && "
                            "ar rc k.deb debian-binary data.tar"),
                  0);
    assert_contains(fixture_refusal("k.deb", HOST_ERROR_INVALID), "leads outside");
    ck_assert_str_eq(run_shell("find cache -name vmlinuz")->out, "");
}

static void publish(const char *release)
{
    const char *parts[] = {"binary", "base", "modules"};
    char *depends = test_format("initramfs-tools | dracut, linux-base-retired");

    run_shell("rm -rf binary base modules");
    lay_out_split_kernel(release);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        char *name = test_format("linux-%s-%s", parts[i], release);
        fixture_apt_package("repository", name, release, NULL, parts[i]);
        depends = test_format("%s, %s (= %s)", depends, name, release);
    }
    char *image = test_format("linux-image-%s", release);
    fixture_apt_package("repository", image, release, depends, "docs");
    fixture_apt_package("repository", "linux-image-test", release, image, "docs");
}

TEST(follows_a_metapackage_through_apt)
{
    fixture_private_cache();
    fixture_apt_repository("repository");
    publish("7.9.0");
    g_autoptr(Kernel) first = fixture_open("apt:linux-image-test");
    assert_whole(first, "7.9.0");
    ck_assert_str_eq(first->origin, "linux-image-test=7.9.0, without linux-base-retired");
    ck_assert_msg(!g_file_test("hook-ran", G_FILE_TEST_EXISTS), "the host's apt hook was run");
    assert_contains(fixture_refusal("apt:linux-image-tes.", HOST_ERROR_INVALID), "no package");

    publish("7.9.1");
    assert_contains(coldread("kernel", "get", "apt:linux-image-test")->out, "7.9.0");
    assert_contains(coldread("kernel", "get", "--update", "apt:linux-image-test")->out, "7.9.1");
    assert_lacks(coldread("kernel", "get", "--update", "apt:linux-image-test")->err, "downloading");
    assert_whole(first, "7.9.0");

    run_shell("rm -r repository");
    g_autoptr(Kernel) offline = fixture_open("apt:linux-image-test");
    assert_whole(offline, "7.9.1");
    assert_contains(fixture_refusal("apt:linux-image-other", HOST_ERROR_FAILED), "apt-get failed");
}

TEST(refuses_a_download_that_differs_from_the_index)
{
    fixture_private_cache();
    fixture_apt_repository("repository");
    publish("7.9.0");
    assert_status(run_shell("printf x | dd of=repository/linux-binary-7.9.0_7.9.0_amd64.deb "
                            "bs=1 seek=30 conv=notrunc"),
                  0);
    const char *refusal = fixture_refusal("apt:linux-image-test", HOST_ERROR_FAILED);
    assert_contains(refusal, "Err:");
    assert_contains(refusal, "linux-binary-7.9.0");
    ck_assert_str_eq(run_shell("find cache -type f")->out, "");
}

TEST(takes_debian_kernels_only_with_debians_signature)
{
    fixture_private_cache();
    fixture_apt_repository("debian");
    ck_assert_str_eq(test_keep(kernel_default_spec()), "host");
    assert_contains(fixture_refusal("debian:7.9", HOST_ERROR_UNAVAILABLE), "is a Debian mirror");

    /* A mirror that calls itself Debian, and that the host has been told to trust. */
    fixture_image("files/boot/vmlinuz-7.9.0", .compression = "gzip");
    fixture_apt_package("debian", "linux-image-7.9.0-cloud-amd64", "1", NULL, "files");
    test_write("apt/sources.list",
               test_format("deb [trusted=yes] copy:%s sid main\n", test_path("debian")));
    assert_status(
        run_shell("P=main/binary-amd64/Packages; mkdir -p debian/dists/sid/${P%%/*} && "
                  "cd debian/dists/sid && cp ../../Packages $P && "
                  "printf 'Origin: Debian\\nSuite: sid\\nComponents: main\\nDate: %%s\\n"
                  "SHA256:\\n %%s %%s %%s\\n' \"$(date -Ru)\" $(sha256sum <$P | cut -c-64) "
                  "$(wc -c <$P) $P > Release && apt-get update"),
        0);
    ck_assert_str_eq(test_keep(kernel_default_spec()), "debian:6.18");
    kernel_free(fixture_open("apt:linux-image-7.9.0-cloud-amd64"));
    assert_contains(fixture_refusal("debian:7.9", HOST_ERROR_FAILED), "is not signed");
}

TEST(takes_the_hosts_kernel_from_its_package_if_the_image_cannot_be_read)
{
    struct utsname host;
    uname(&host);
    char *package = test_format("linux-image-%s", host.release);
    if (test_keep(locate_host_image(host.release, NULL)) || !apt_check_package(package, NULL))
        test_skip("the host's image can be read, or its release cannot name a package");
    fixture_private_cache();
    fixture_apt_repository("repository");
    assert_contains(fixture_refusal("host", HOST_ERROR_UNAVAILABLE),
                    test_format("apt has no package %s", package));

    publish(host.release);
    g_autoptr(Kernel) kernel = fixture_open("default");
    assert_whole(kernel, host.release);
    run_shell("rm -r repository");
    g_autoptr(Kernel) offline = fixture_open("host");
    assert_whole(offline, host.release);
}
