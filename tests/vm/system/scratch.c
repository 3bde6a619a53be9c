/* The scratch disk, with a file system on it. */
#include "tests/support/host.h"
#include "tests/support/process.h"

/* The cgroup's io.stat counts only what reached the block device. */
static void assert_real_io(const char *type)
{
    test_write("data", "included\n");
    Outcome *outcome = run_scenario(test_format(
        "duration: until-done\n"
        "scratch: {at: /mnt/a disk, type: %s}\n"
        "include: [{from: data, to: /mnt/a disk/data}]\n"
        "cgroups:\n"
        "  a:\n"
        "    set: {io.weight: 100}\n"
        "    work:\n"
        "      - name: dd\n"
        "        user: nobody\n"
        "        run: [dd, if=/dev/zero, of=/mnt/a disk/x, bs=1M, count=8, oflag=direct]\n"
        "      - after: dd\n"
        "        run: cat /proc/mounts /mnt/a*/data /sys/fs/cgroup/workload/a/io.stat\n",
        type));
    assert_verdict(outcome, "pass");
    const char *text = outcome_file(outcome, "output/2-sh.out");
    assert_contains(text, test_format("/dev/vda /mnt/a\\040disk %s ", type));
    assert_contains(text, "included\n");
    assert_contains(text, "wbytes=");
    assert_between(g_ascii_strtod(strstr(text, "wbytes=") + strlen("wbytes="), NULL), 8 << 20,
                   16 << 20);
}

TEST(takes_real_io)
{
    assert_real_io("ext4");
}

SLOW_TEST_EACH(takes_real_io_with_a_module, "xfs", "btrfs")
{
    assert_real_io(param);
}

SLOW_TEST(exec_mounts_it_in_the_hosts_userland)
{
    Outcome *outcome = coldread("exec", "--scratch", "/scratch", "--", "findmnt", "-no",
                                "SOURCE,FSTYPE", "/scratch");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "/dev/vda ext4\n");
}

SLOW_TEST(a_kernel_without_its_modules_is_skipped)
{
    assert_status(run_program("cp", test_kernel("debian:6.18")->image_path, "bare"), 0);
    Outcome *outcome = run_scenario("{scratch: /scratch, cgroups: {a: {}}}", "-k", "./bare");
    assert_verdict(outcome, "skip");
    assert_cause(outcome, "requirement-unmet", "scratch");
    assert_reason(outcome, "CONFIG_VIRTIO_BLK");
}

TEST(a_missing_mkfs_is_refused_before_boot)
{
    test_mount_tmpfs("/usr/sbin", "size=1M");
    test_mount_tmpfs("/sbin", "size=1M");
    g_setenv("PATH", test_path("nothing"), TRUE);
    test_write("s.yaml", "{scratch: {at: /s, type: xfs}, cgroups: {a: {}}}");
    Outcome *outcome = coldread("run", "s.yaml");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "install xfsprogs");
}
