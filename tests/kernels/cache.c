#include "tests/kernels/fixtures.h"

static void make_package(void)
{
    fixture_private_cache();
    fixture_image("files/boot/vmlinuz-6.99.0", .compression = "xz", .function = "psi_task_change");
    fixture_module("files/lib/modules/6.99.0/disk.ko", NULL, "depends=");
    fixture_package("k.deb", "files");
}

static guint count_folders(const char *area)
{
    return g_ascii_strtoull(run_shell("ls cache/coldread/*/%s | wc -l", area)->out, NULL, 10);
}

TEST(does_no_work_for_a_cached_kernel)
{
    make_package();
    assert_contains(coldread("kernel", "get", "k.deb")->err, "unpacking k.deb");
    ck_assert_str_eq(coldread("kernel", "get", "./k.deb")->err, "");

    /* As after a CI job restores its cache. */
    assert_status(run_shell("cp -r cache copy && rm -r cache && mv copy cache"), 0);
    ck_assert_str_eq(coldread("kernel", "get", "k.deb")->err, "");
}

TEST(follows_a_file_that_is_rebuilt)
{
    fixture_private_cache();
    Kernel *old = fixture_open(fixture_image("bzImage", .compression = "gzip"));
    g_autoptr(Kernel) new =
        fixture_open(fixture_image("bzImage", .compression = "gzip", .release = "6.99.1"));

    ck_assert_str_eq(new->release, "6.99.1");
    ck_assert_msg(g_file_test(old->image_path, G_FILE_TEST_EXISTS), "an open kernel was removed");
    kernel_free(old);
    kernel_free(fixture_open(fixture_image("other", .compression = "gzip", .release = "6.99.2")));
    ck_assert_uint_eq(count_folders("images"), 2);
}

TEST(mends_damage)
{
    static const char *const damage[] = {
        "rm images/*/btf",
        "truncate -s 100 images/*/image",
        "printf XXXX | dd of=$(echo images/*/btf) conv=notrunc",
        "echo junk | tee images/*/seal",
        "truncate -s 0 contents/*/seal",
        "rm contents/*/lib/modules/*/disk.ko",
        "truncate -s 40 entries/*",
        "sed -i 's,^contents=.*,contents=../..,' entries/*",
        "rm -r images",
        "rm -r contents",
    };

    make_package();
    kernel_free(fixture_open("k.deb"));
    for (gsize i = 0; i < G_N_ELEMENTS(damage); i++) {
        assert_status(run_shell("cd cache/coldread/kernels-* && %s", damage[i]), 0);
        g_autoptr(Kernel) kernel = fixture_open("k.deb");
        ck_assert_msg(kernel_has_feature(kernel, "psi", NULL), "after %s", damage[i]);
        ck_assert_str_eq(fixture_module_order(kernel, "disk"), "disk");
        assert_status(run_program("cmp", kernel->image_path, "files/boot/vmlinuz-6.99.0"), 0);
        ck_assert_uint_eq(count_folders("contents"), 1);
    }
}

TEST(unpacks_once_for_many_processes)
{
    make_package();
    Outcome *all =
        run_shell("for i in 1 2 3 4 5 6 7 8; do $COLDREAD kernel get k.deb & done 2>&1 | "
                  "grep -v waiting | cut -d' ' -f1 | sort | uniq -c | tr -s ' '");
    ck_assert_str_eq(all->out, " 8 k.deb\n 1 reading\n 1 unpacking\n");
}

TEST(opens_while_another_process_removes)
{
    make_package();
    Outcome *race = run_shell("(for i in $(seq 15); do $COLDREAD kernel rm k.deb; done 2>&-) & "
                              "for i in $(seq 15); do $COLDREAD kernel info k.deb; done | "
                              "grep -c '^psi  *yes'; wait");
    ck_assert_msg(g_str_equal(race->out, "15\n"), "%s%s", race->out, race->err);
}

TEST(recovers_from_a_killed_download)
{
    make_package();
    fixture_apt_repository("repository");
    fixture_apt_package("repository", "linux-image-test", "1", NULL, "files");
    test_write("bin/apt-get", test_format("#!/bin/sh\n%s \"$@\" || exit\n"
                                          "case \"$*\" in *download*) truncate -s 99 *.deb; "
                                          "kill -9 $PPID;; esac\n",
                                          (char *)test_keep(g_find_program_in_path("apt-get"))));
    assert_status(
        run_shell("chmod +x bin/*; PATH=$PWD/bin:$PATH $COLDREAD kernel get apt:linux-image-test"),
        128 + 9);
    ck_assert_uint_eq(count_folders("scratch"), 1);
    ck_assert_str_eq(coldread("kernel", "list")->out, "");

    assert_status(coldread("kernel", "get", "apt:linux-image-test"), 0);
    ck_assert_uint_eq(count_folders("scratch"), 0);
}

TEST(says_when_the_cache_cannot_be_written)
{
    make_package();
    test_write("cache", "a file in the way");
    assert_contains(fixture_refusal("k.deb", HOST_ERROR_FAILED), "cannot create");
}

TEST(lists_describes_and_removes)
{
    make_package();
    char *odd = fixture_image("\033[2J\xff", .compression = "gzip", .release = "6.99.1");
    assert_status(coldread("kernel", "get", "k.deb", odd, "nothing"), 2);
    assert_lacks(coldread("kernel", "list")->out, "\033");

    JsonNode *list = json_parse(coldread("kernel", "list", "--json")->out);
    ck_assert_uint_eq(json_length(list, "kernels"), 2);
    ck_assert_str_eq(json_text(list, "kernels[release=6.99.0] spec"), test_path("k.deb"));

    JsonNode *info = json_parse(coldread("kernel", "info", "--json", "k.deb")->out);
    ck_assert(json_truth(info, "features psi present"));
    assert_contains(json_text(info, "features sched_ext reason"), "CONFIG_SCHED_CLASS_EXT");
    ck_assert(json_is_null(info, "config"));

    assert_status(coldread("kernel", "rm", "k.deb"), 0);
    ck_assert(g_file_test("k.deb", G_FILE_TEST_EXISTS));
    assert_status(coldread("kernel", "rm", "k.deb"), 2);
    assert_status(coldread("kernel", "rm", ".."), 2);
    assert_status(coldread("kernel", "rm"), 2);
    assert_contains(coldread("kernel", "lst")->err, "did you mean \"list\"?");
    assert_status(coldread("kernel", "rm", "--all"), 0);
    ck_assert_str_eq(run_shell("find cache -type f")->out, "");
}

TEST(removes_all_without_a_word_about_files_that_are_gone)
{
    make_package();
    assert_status(run_shell("cp k.deb l.deb && $COLDREAD kernel get k.deb l.deb && rm *.deb"), 0);
    Outcome *removal = coldread("kernel", "rm", "--all");

    assert_status(removal, 0);
    ck_assert_str_eq(removal->err, "");
    ck_assert_str_eq(run_shell("find cache -type f")->out, "");
}
