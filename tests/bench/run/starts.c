#include "host/arch/table.h"
#include "runner/machine/accel.h"
#include "tests/bench/run/figures.h"
#include "tests/support/host.h"

#include <math.h>

#define ROUNDS 5
#define SLOW_ROUNDS 3

#define FURTHER 20
#define RUN_S 0.1
#define SHORT_RUN "duration: 100ms\ncgroups: {a: {work: [{kind: spin, count: 2}]}}"

static gboolean has_kvm(void)
{
    Accel accel = ACCEL_AUTO;
    return accel_choose(arch_default(), &accel, NULL, NULL) && accel == ACCEL_KVM;
}

/* What someone would type: the same kernel, CPUs, memory and accelerator, and no tuning. */
static const char *bare_qemu(const char *spec)
{
    test_write("root/init", "#!/busybox sh\n/busybox poweroff -f\n");
    assert_status(run_shell("cp \"$(command -v busybox)\" root && chmod +x root/init && cd root && "
                            "find . | busybox cpio -o -H newc >../initrd"),
                  0);
    return test_format(
        "%s -accel %s -cpu max -smp 2 -m 512 -nodefaults -display none -no-reboot "
        "-serial file:console -kernel '%s' -initrd initrd -append 'console=ttyS0 quiet' "
        "&& grep -q 'Power down' console",
        arch_default()->qemu->program, has_kvm() ? "kvm" : "tcg,thread=single",
        test_kernel(spec)->image_path);
}

/* Fills @seconds with each command's median, after one turn that fills the caches. */
static void race(const char *const *commands, guint count, guint rounds, double *seconds)
{
    g_autofree double *times = g_malloc_n(count, rounds * sizeof(double));
    for (guint round = 0; round <= rounds; round++) {
        for (guint i = 0; i < count; i++)
            times[i * rounds + (round ? round - 1 : 0)] = seconds_for(commands[i]);
    }
    for (guint i = 0; i < count; i++)
        seconds[i] = median(times + i * rounds, rounds);
}

SLOW_TEST(cold_and_warm_beside_bare_qemu)
{
    const char *commands[] = {bare_qemu("default"),
                              "\"$COLDREAD\" exec -k default --userland minimal --cold -- true",
                              "\"$COLDREAD\" exec -k default --userland minimal -- true",
                              "\"$COLDREAD\" exec -k default -- true"};
    double seconds[4];
    race(commands, 4, ROUNDS, seconds);
    test_report("bare %.2f s, cold %.2f s, warm %.2f s, with the userland %.2f s", seconds[0],
                seconds[1], seconds[2], seconds[3]);
    check_ratio("userland / minimal", seconds[3] / seconds[2], 0, 1.5);
    check_ratio("warm / bare", seconds[2] / seconds[0], 0, 0.1);
    check_ratio("cold / bare", seconds[1] / seconds[0], 0, 0.8);
}

/* As after a build: the image differs each time, so nothing about it is cached. QEMU ignores what
 * follows an image. The run's own duration counts. */
SLOW_TEST(the_first_run_on_a_new_image)
{
    const char *bare = bare_qemu("default");
    test_write("s.yaml", SHORT_RUN);
    test_copy_kernel("default");
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    const char *commands[] = {
        bare, "echo >>boot/vmlinuz && \"$COLDREAD\" run s.yaml -k boot/vmlinuz 2>log && "
              "grep -q 'symbols (once' log"};
    double seconds[2];
    race(commands, 2, ROUNDS, seconds);
    test_report("bare %.2f s, first run %.2f s", seconds[0], seconds[1]);
    check_ratio("first run / bare", seconds[1] / seconds[0], 0, 1);
}

/* What a command takes for FURTHER more runs, beyond their durations. @few and @many differ in that
 * alone. */
static void check_further_runs(const char *few, const char *many)
{
    const char *commands[] = {bare_qemu("default"), few, many};
    double seconds[3];
    race(commands, 3, SLOW_ROUNDS, seconds);
    double each_s = (seconds[2] - seconds[1]) / FURTHER - RUN_S;
    test_report("bare %.2f s, each further run %.3f s", seconds[0], each_s);
    check_ratio("further run / bare", each_s / seconds[0], 0, 0.05);
}

SLOW_TEST(further_runs_of_run)
{
    for (guint i = 0; i < 2 + FURTHER; i++)
        test_write(test_format("suite/%u.yaml", i), SHORT_RUN);
    check_further_runs("\"$COLDREAD\" run suite/[01].yaml -k default -o few",
                       "\"$COLDREAD\" run suite -k default -o many");
}

SLOW_TEST(further_runs_of_matrix)
{
    static const char matrix[] = "{kernels: default, scenarios: s.yaml, repeat: %d}";
    test_write("s.yaml", SHORT_RUN);
    test_write("few.yaml", test_format(matrix, 2));
    test_write("many.yaml", test_format(matrix, 2 + FURTHER));
    check_further_runs("\"$COLDREAD\" matrix few.yaml -j 1 -o few",
                       "\"$COLDREAD\" matrix many.yaml -j 1 -o many");
}

/* Whatever it concludes from such short runs. */
SLOW_TEST(further_runs_of_compare)
{
    static const char command[] =
        "\"$COLDREAD\" compare default default --run s.yaml --repeat %d -j 1 --in %s; [ $? != 2 ] "
        "&& "
        "[ $(grep -rl '\"verdict\": \"pass\"' --include=result.json %s | wc -l) = %d ]";
    test_write("s.yaml", SHORT_RUN);
    check_further_runs(test_format(command, 3, "few", "few", 6),
                       test_format(command, 3 + FURTHER / 2, "many", "many", 6 + FURTHER));
}

/* On the built kernel: virtme-ng needs 9p or virtiofs built in, or else the kernel installed. */
SLOW_TEST_EACH(warm_beside_virtme_ng, "uname -r", "/usr/bin/python3 -c pass")
{
    Outcome *fetched = run_program(test_source_path("tests/bench/run/fetch-virtme-ng"),
                                   test_build_path("virtme-ng"));
    if (fetched->status != 0)
        test_skip("virtme-ng cannot be fetched: %s", fetched->err);
    const char *virtme =
        test_format("timeout 120 script -qec \"'%s' --kimg '%s' --mods none --cpus 2 --memory 512M "
                    "%s --script-sh",
                    test_build_path("virtme-ng/run"), test_kernel("small")->image_path,
                    has_kvm() ? "" : "--disable-kvm");
    const char *commands[] = {
        test_format("%s '%s && echo ran'\" /dev/null | grep -q ran", virtme, param),
        test_format("\"$COLDREAD\" exec -k small --share-via virtiofs -- %s", param)};
    if (run_shell("%s 'cat /proc/mounts'\" /dev/null | grep -q ' / virtiofs'", virtme)->status != 0)
        test_skip("virtme-ng does not get this kernel to a command on virtiofs within 2 minutes");
    double seconds[2];
    race(commands, 2, SLOW_ROUNDS, seconds);
    test_report("virtme-ng %.2f s, warm %.2f s", seconds[0], seconds[1]);
    check_ratio("virtme-ng / warm", seconds[0] / seconds[1], 10, INFINITY);
}

SLOW_TEST(two_runs_at_a_time)
{
    if (g_get_num_processors() < 2)
        test_skip("the host has one CPU");
    for (guint i = 0; i < 20; i++)
        test_write(test_format("suite/%u.yaml", i),
                   "duration: 500ms\ncgroups: {a: {work: [{kind: spin, count: 2}]}}");
    seconds_for("\"$COLDREAD\" run suite/0.yaml");
    double serial_s = seconds_for("\"$COLDREAD\" run suite -j 1"),
           parallel_s = seconds_for("\"$COLDREAD\" run suite -j 2");
    test_report("-j 1 %.1f s, -j 2 %.1f s", serial_s, parallel_s);
    check_ratio("-j 1 / -j 2", serial_s / parallel_s, 1.7, INFINITY);
}
