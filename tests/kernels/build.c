#include "kernels/image/config.h"
#include "tests/kernels/fixtures.h"

static void make_source(void)
{
    fixture_private_cache();
    test_write("linux/Makefile", test_read(test_source_path("tests/kernels/kbuild.mk")));
    test_write("linux/Kconfig", "config HIDDEN\n\tbool \"x\"\n\tdepends on A && B\n\nconfig NEXT\n"
                                "\tdepends on C\n");
    fixture_image("linux/image", .compression = "lz4");
    fixture_module("linux/disk.ko", NULL, "depends=");
}

static char *build_log(const char *name)
{
    return run_shell("cat cache/coldread/*/builds/%s/build.log", name)->out;
}

static char *release_of(const char *name)
{
    g_autoptr(Kernel) kernel = fixture_open(name);
    return test_format("%s", kernel->release);
}

TEST(builds_out_of_tree_and_incrementally)
{
    make_source();
    char *before = run_shell("ls -AR linux")->out;
    assert_status(coldread("kernel", "build", "linux/", "--make", "FLAVOUR=mint"), 0);
    assert_contains(build_log("linux"), "init/main.o mint");
    ck_assert_str_eq(run_shell("ls -AR linux")->out, before);

    g_autoptr(Kernel) kernel = fixture_open("linux");
    ck_assert_str_eq(fixture_module_order(kernel, "disk"), "disk");
    ck_assert_pstr_eq(kernel_config_value(kernel, "BASE"), "tinyconfig");
    ck_assert_pstr_eq(kernel_config_value(kernel, "SCHED_CLASS_EXT"), "y");

    assert_status(coldread("kernel", "build", "linux"), 0);
    assert_lacks(build_log("linux"), "init/main.o");
    assert_status(coldread("kernel", "build", "linux", "--config", "lockdep"), 0);
    assert_contains(build_log("linux"), "init/main.o");
    g_autoptr(Kernel) rebuilt = fixture_open("linux");
    ck_assert_pstr_eq(kernel_config_value(rebuilt, "PROVE_LOCKING"), "y");
}

TEST(names_the_options_that_did_not_take)
{
    make_source();
    test_write("one", "CONFIG_UNKNOWN=y\nCONFIG_HIDDEN=m\nCONFIG_SIZE=1\nCONFIG_CHOICE_M=y\n");
    test_write("two", "CONFIG_SIZE=2\nCONFIG_CHOICE_A=y\n# CONFIG_PSI is not set\n");
    Outcome *build = coldread("kernel", "build", "linux", "-q", "-c", "one", "-c", "two");

    assert_status(build, 0);
    assert_contains(build->err, "CONFIG_HIDDEN=m did not take: it depends on A && B\n");
    assert_contains(build->err, "CONFIG_UNKNOWN=y did not take: this kernel has no such option");
    assert_lacks(build->err, "CONFIG_SIZE");
    ck_assert_str_eq(
        run_shell("grep -hE 'CHOICE|_SIZE|_PSI' cache/*/*/builds/*/objects/.config")->out,
        "CONFIG_CHOICE_Z=y\nCONFIG_CHOICE_M=y\nCONFIG_CHOICE_A=y\n"
        "# CONFIG_PSI is not set\nCONFIG_SIZE=2\n");
}

TEST(reads_fragments_as_people_save_them)
{
    g_autoptr(GHashTable) config = config_new();
    test_write("fragment", "\xef\xbb\xbf"
                           "CONFIG_A=y\r\n\r\n  CONFIG_B = 12 # why\r\n#CONFIG_C is not set\r\n"
                           "# CONFIG_A=n was tried\r\nCONFIG_D=\"a # b\"");

    ck_assert(config_load(config, "fragment", NULL));
    ck_assert_uint_eq(g_hash_table_size(config), 4);
    ck_assert_str_eq(config_get(config, "CONFIG_A"), "y");
    ck_assert_str_eq(config_get(config, "CONFIG_B"), "12");
    ck_assert_str_eq(config_get(config, "CONFIG_D"), "\"a # b\"");
}

TEST(keeps_the_last_kernel_when_a_build_fails)
{
    make_source();
    assert_status(coldread("kernel", "build", "linux", "--name", "mine"), 0);
    fixture_image("linux/image", .compression = "lz4", .release = "6.99.1");
    test_write("fault", "CONFIG_FAULT=y\n");
    Outcome *build = coldread("kernel", "build", "linux", "--name", "mine", "--config", "fault");

    assert_status(build, 3);
    assert_contains(build->err, "main.c:3: error: a fault");
    assert_contains(build->err, "builds/mine/build.log");
    ck_assert_str_eq(release_of("mine"), "6.99.0");
}

TEST(builds_from_a_tarball_and_from_apt)
{
    make_source();
    assert_status(run_shell("mkdir -p files/usr/src && tar -czf linux-6.99.tar.gz linux && "
                            "tar -C linux -cJf files/usr/src/linux-source-9.9.tar.xz ."),
                  0);
    assert_contains(coldread("kernel", "build", "linux-6.99.tar.gz")->out, "-k linux-6.99\n");
    assert_lacks(coldread("kernel", "build", "linux-6.99.tar.gz")->err, "unpacking");

    fixture_apt_repository("repository");
    fixture_apt_package("repository", "linux-source-9.9", "9.9.1-1~x", NULL, "files");
    assert_status(coldread("kernel", "build", "apt:linux-source-9.9"), 0);
    run_shell("rm -r repository");
    assert_status(coldread("kernel", "build", "apt:linux-source-9.9", "--name", "offline"), 0);
    /* The cache does not answer for a package whose name only begins the same. */
    ck_assert_int_ne(coldread("kernel", "build", "apt:linux-source")->status, 0);
    ck_assert_int_ne(coldread("kernel", "build", "apt:linux")->status, 0);

    assert_status(coldread("kernel", "rm", "linux-6.99", "linux-source-9.9"), 0);
    ck_assert_str_eq(run_shell("ls cache/*/*/sources")->out, "linux-source-9.9-9.9.1-1-x\n");
    assert_status(coldread("kernel", "rm", "offline"), 0);
    ck_assert_str_eq(run_shell("find cache -type f")->out, "");
}

TEST(builds_a_git_ref)
{
    static const char commit[] =
        "git -C linux add . && git -C linux -c user.name=a -c user.email=a@b commit -qm x";

    make_source();
    assert_status(run_shell("git init -q linux && %s && git -C linux tag old", commit), 0);
    char *hash = g_strstrip(run_shell("git -C linux rev-parse --short HEAD")->out);
    fixture_image("linux/image", .compression = "lz4", .release = "6.99.1");
    assert_status(run_shell("%s", commit), 0);

    char *url = test_format("file://%s", test_path("linux"));
    const char *cases[][3] = {
        {url, "-q", "6.99.1"},
        {test_format("%s#old", url), "-q", "6.99.0"},
        {"linux", "--ref=HEAD", "6.99.1"},
        {url, test_format("--ref=%s", hash), "6.99.0"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_status(coldread("kernel", "build", cases[i][0], cases[i][1]), 0);
        ck_assert_str_eq(release_of("linux"), cases[i][2]);
    }
    assert_contains(coldread("kernel", "build", url, "--ref=nope")->err,
                    "no branch, tag or commit");
}

TEST(refuses_what_cannot_be_built)
{
    static const char *const cases[][2] = {
        {"", "usage: coldread kernel build"},
        {"'' --name none --ref HEAD", "the source is empty"},
        {"absent", "cannot read absent"},
        {"bad", "not a tarball"},
        {"empty", "not a kernel's source"},
        {"climber.tar", "leads outside"},
        {"'a b'", "has a space"},
        {"dirty", "make mrproper"},
        {"linux --name ../up", "cannot name a kernel"},
        {"linux --name host", "the running kernel"},
        {"linux --config absent", "no fragment \"absent\""},
        {"linux --config bad", "bad:2: expected"},
        {"linux --make O=/tmp", "cannot pass"},
        {"linux --ref=--upload-pack=x", "is not a git branch"},
        {"linux -j -1", "--jobs must be"},
        {"linux --base defconfig", "without CONFIG_DEBUG_INFO_BTF=y"},
    };

    make_source();
    test_write("bad", "CONFIG_A=y\nPSI=y\n");
    assert_status(
        run_shell("mkdir empty && cp -r linux 'a b' && cp -r linux dirty && "
                  "touch dirty/.config && tar -cf climber.tar --transform 's,^,../,' bad"),
        0);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *build = run_shell("$COLDREAD kernel build %s", cases[i][0]);
        assert_contains(build->err, cases[i][1]);
        assert_status(build, 2);
    }
}
