/* debian:SERIES and the default kernel, from a signed mirror in the test's folder. */
#include "kernels/fetch/debian.h"
#include "kernels/fetch/mirror.h"
#include "tests/kernels/fixtures.h"

/* Runs @script with a home for gpg, and stops the agent that gpg starts. */
static void run_gpg(const char *script)
{
    assert_status(run_shell("set -e; export GNUPGHOME=$PWD/gpg; mkdir -pm 700 gpg\n"
                            "trap 'gpgconf --kill gpg-agent' EXIT\n%s",
                            script),
                  0);
}

/* Makes @suite hold the kernels of @releases, and no others. */
static void publish(const char *suite, const char *const *releases)
{
    test_write("mirror/Packages", "");
    for (; *releases; releases++) {
        fixture_image(test_format("%s/boot/vmlinuz-%s", *releases, *releases),
                      .compression = "gzip", .release = *releases);
        fixture_apt_package("mirror", test_format("linux-image-%s-cloud-amd64", *releases), "1",
                            NULL, *releases);
    }
    run_gpg(test_format(
        "S=%s P=main/binary-amd64/Packages; mkdir -p mirror/dists/$S/${P%%/*}; cd mirror/dists/$S\n"
        "cp ../../Packages $P\n"
        "printf 'Origin: Debian\\nSuite: %%s\\nComponents: main\\nDate: %%s\\nSHA256:\\n %%s %%s "
        "%%s\\n' "
        "$S \"$(date -Ru)\" $(sha256sum <$P | cut -c-64) $(wc -c <$P) $P | gpg --clearsign "
        ">InRelease",
        suite));
}

/* The host has no Debian source of its own, and the mirror has no oldstable and no testing. */
static void make_mirror(void)
{
    if (!test_keep(g_find_program_in_path("gpg")))
        test_skip("this host has no gpg");
    fixture_private_cache();
    fixture_apt_repository("ubuntu");
    run_gpg("gpg --batch --passphrase '' --quick-generate-key mirror ed25519 sign never\n"
            "gpg --export >keyring.gpg");
    publish("stable", ARGV("6.12.9+deb13", "6.12.10+deb13"));
    publish("stable-backports", ARGV("6.18.5+deb13", "6.19.1+deb13"));
    publish("unstable", ARGV("7.0.2+deb14"));
    g_setenv(MIRROR_VARIABLE, test_format("copy:%s", test_path("mirror")), TRUE);
    g_setenv(KEYRING_VARIABLE, "keyring.gpg", TRUE);
}

static const char *release_of(const char *spec)
{
    g_autoptr(Kernel) kernel = fixture_open(spec);
    return test_format("%s", kernel->release);
}

TEST(a_setting_names_the_mirror_and_aliases_follow_its_suites)
{
    make_mirror();
    ck_assert_str_eq(release_of("default"), "6.18.5+deb13");
    ck_assert_str_eq(release_of("debian:stable"), "6.12.10+deb13");
    ck_assert_str_eq(release_of("debian:latest"), "7.0.2+deb14");
    g_auto(GStrv) series = debian_list_series(NULL);
    ck_assert_str_eq(test_keep(g_strjoinv(" ", series)), "6.12 6.18 6.19 7.0");

    publish("stable-backports", ARGV("7.1.1+deb13"));
    ck_assert_str_eq(release_of("debian:latest"), "7.0.2+deb14");
    assert_contains(coldread("kernel", "get", "--update", "debian:latest")->out, "7.1.1+deb13");
    ck_assert_str_eq(release_of("default"), "6.18.5+deb13");
}

TEST(a_dropped_series_is_not_available_and_the_default_moves_on)
{
    make_mirror();
    publish("stable-backports", ARGV("6.19.1+deb13"));
    ck_assert_str_eq(test_keep(kernel_default_spec()), "debian:latest");
    ck_assert_str_eq(release_of("default"), "7.0.2+deb14");
    assert_contains(fixture_refusal("debian:6.18", HOST_ERROR_UNAVAILABLE),
                    "debian:6.18" KERNEL_UNAVAILABLE_WORDS
                    "the Debian mirror has no such cloud kernel; it has the series 6.12 6.19 7.0");

    /* None of that takes the network again, until --update asks for it. */
    assert_status(run_program("mv", "mirror", "away"), 0);
    ck_assert_str_eq(release_of("default"), "7.0.2+deb14");
    fixture_refusal("debian:6.18", HOST_ERROR_UNAVAILABLE);
    assert_status(run_program("mv", "away", "mirror"), 0);
    assert_status(run_shell("sed -i /6.19/d cache/coldread/*/mirrors/*"), 0);
    ck_assert_str_eq(release_of("debian:6.19"), "6.19.1+deb13");
    fixture_refusal("debian:6.18", HOST_ERROR_UNAVAILABLE);
    publish("stable-backports", ARGV("6.18.5+deb13"));
    assert_status(coldread("kernel", "get", "--update", "debian:6.18"), 0);
}

TEST(a_list_that_cannot_be_fetched_is_not_a_dropped_series)
{
    make_mirror();
    test_write("mirror/dists/stable-backports/main/binary-amd64/Packages", "damaged");
    assert_contains(fixture_refusal("debian:6.18", HOST_ERROR_FAILED), "package lists");
    assert_contains(fixture_refusal("debian:latest", HOST_ERROR_FAILED), "package lists");
    ck_assert_str_eq(test_keep(kernel_default_spec()), "debian:6.18");

    g_setenv(MIRROR_VARIABLE, test_format("copy:%s", test_path("misspelt")), TRUE);
    assert_contains(fixture_refusal("debian:6.18", HOST_ERROR_FAILED), "check its address");
}

TEST(a_named_mirror_is_not_trusted_without_its_keyring)
{
    make_mirror();
    g_unsetenv(KEYRING_VARIABLE);
    fixture_refusal("debian:6.18", HOST_ERROR_FAILED);
    ck_assert_str_eq(run_shell("find cache -name image")->out, "");
}

TEST(a_setting_cannot_add_to_apts_sources)
{
    static const char *const cases[][3] = {
        {MIRROR_VARIABLE, "file:/a sid main\ndeb [trusted=yes] file:/b", "one address"},
        {MIRROR_VARIABLE, "mirror.example", "one address"},
        {KEYRING_VARIABLE, "/a trusted=yes", "cannot take the path"},
        {KEYRING_VARIABLE, "missing.gpg", "No such file"},
    };
    fixture_private_cache();
    fixture_apt_repository("ubuntu");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv(cases[i][0], cases[i][1], TRUE);
        assert_contains(fixture_refusal("default", HOST_ERROR_INVALID), cases[i][2]);
        g_unsetenv(cases[i][0]);
    }
}

TEST(picks_the_newest_of_a_series)
{
    const char *const *names =
        ARGV("linux-image-6.1.0-9-cloud-amd64", "linux-image-6.1.0-59-cloud-amd64",
             "linux-image-6.1.0-60-cloud-amd64-dbg", "linux-image-6.1.0-61-amd64",
             "linux-image-6.12-cloud-amd64", "linux-image-6.18.9+deb13-cloud-amd64",
             "linux-image-6.18.15+deb13-cloud-amd64", "linux-image-cloud-amd64");

    ck_assert_pstr_eq(debian_pick(names, "6.1"), "linux-image-6.1.0-59-cloud-amd64");
    ck_assert_pstr_eq(debian_pick(names, "6.18"), "linux-image-6.18.15+deb13-cloud-amd64");
    ck_assert_pstr_eq(debian_pick(names, "6.18.9"), "linux-image-6.18.9+deb13-cloud-amd64");
    ck_assert_ptr_null(debian_pick(names, "6.18.1"));
    ck_assert_ptr_null(debian_pick(names, "6.12"));
}

TEST(commands_and_the_shipped_matrix_skip_a_kernel_that_is_not_available)
{
    make_mirror();
    /* Through a shell, since run_argv() would skip this test on seeing the message. */
    assert_status(run_shell("$COLDREAD kernel get debian:6.1 default >out 2>&1"), 77);
    assert_contains(test_read("out"), "default is Linux 6.18.5");
    assert_status(run_shell("$COLDREAD kernel get debian:6.1 ./missing 2>out"), 2);
    assert_status(run_shell("$COLDREAD run -k debian:6.1 -k debian:6.2 2>out"), 77);
    assert_contains(test_read("out"), "debian:6.1" KERNEL_UNAVAILABLE_WORDS);
    assert_contains(test_read("out"), "debian:6.2" KERNEL_UNAVAILABLE_WORDS);

    assert_status(run_shell("$COLDREAD matrix '%s' --filter 'debian:6.1/*' -o night >out 2>&1",
                            test_source_path("kernels/matrix.yaml")),
                  77);
    JsonNode *cell = json_load("night/debian-6.1/default/default/pinned-tasks/result.json");
    ck_assert_str_eq(json_text(cell, "verdict"), "skip");
    assert_contains(json_text(cell, "reasons[0]"), KERNEL_UNAVAILABLE_WORDS);
}
