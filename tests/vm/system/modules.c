/* The guest loads its kernel's modules as an installed system does. */
#include "tests/vm/agent/guest.h"

#define LOADED "cut -d' ' -f1 /proc/modules"

/* The compressed file, as the package has it. */
static char *packaged_module(const char *name)
{
    Outcome *found = run_program("find", test_kernel("default")->modules_dir, "-name",
                                 test_format("%s.ko*", name));
    ck_assert_str_ne(found->out, "");
    return g_strchomp(found->out);
}

TEST(modprobe_loads_and_removes_with_dependencies)
{
    Machine *machine = live_boot("default");
    ck_assert_str_eq(guest_shell(machine, "modprobe -n vxlan && ! grep vxlan /proc/modules"), "");
    char *loaded = guest_shell(machine, "/sbin/modprobe vxlan && modprobe vxlan && " LOADED);
    assert_contains(loaded, "vxlan\n");
    assert_contains(loaded, "udp_tunnel\n");
    assert_contains(guest_shell(machine, "! modprobe --first-time vxlan"), "already in kernel");
    assert_contains(guest_shell(machine, "! modprobe -r udp_tunnel"), "udp_tunnel is in use");
    assert_lacks(guest_shell(machine, "env modprobe -r vxlan && " LOADED), "udp_tunnel");

    ck_assert_str_eq(guest_shell(machine, "modprobe dummy numdummies=3 && ls /sys/class/net"),
                     "dummy0\ndummy1\ndummy2\nlo\n");
    assert_contains(guest_shell(machine, "! modprobe loop max_part=many"), "Invalid argument");
    ck_assert_str_eq(guest_shell(machine, "! modprobe -q no-such && modprobe ext4"), "");
    assert_contains(guest_shell(machine, "! modprobe no-such"), "has no module \"no_such\"");
    assert_contains(guest_shell(machine, "! modprobe %s", packaged_module("veth")),
                    "has no module");
    ck_assert_str_eq(guest_shell(machine, "modprobe -R rtnl-link-veth"), "veth\n");

    /* At once, so that they queue for the host. */
    loaded = guest_shell(machine, "for m in sch_htb sch_tbf nbd macvlan; do modprobe $m & done; "
                                  "wait; " LOADED " | grep -c 'sch_htb\\|sch_tbf\\|nbd\\|macvlan'");
    ck_assert_str_eq(loaded, "4\n");

    Outcome *kmod = run_shell("PATH=$PATH:/usr/sbin:/sbin; for f in alias parm depends; do "
                              "modinfo -F $f '%s' | sort; done",
                              packaged_module("tun"));
    assert_contains(kmod->out, "devname:net/tun");
    ck_assert_str_eq(
        guest_shell(machine, "for f in alias parm depends; do modinfo -F $f tun | sort; done"),
        kmod->out);
}

static void assert_the_kernel_gets_modules(const char *kernel, const char *userland)
{
    const char *script = "set -e; mkdir /tmp/a /tmp/b /tmp/c; "
                         "mount -t overlay -o lowerdir=/tmp/a:/tmp/b overlay /tmp/c; "
                         "unshare -n ip link add type veth; : </dev/net/tun; "
                         "/sbin/modprobe dummy; ls /sys/class/net; " LOADED "; "
                         "grep -x CONFIG_VETH=m /boot/config-$(uname -r)";
    Outcome *outcome = coldread("exec", "-k", kernel, "--userland", userland, "--append",
                                "dummy.numdummies=2", "--", script);
    assert_status(outcome, 0);
    for (const char *const *line = (const char *const[]){"overlay\n", "veth\n", "tun\n", "dummy1\n",
                                                         "CONFIG_VETH=m\n", NULL};
         *line; line++)
        assert_contains(outcome->out, *line);
}

TEST(the_kernel_asks_for_modules_in_the_hosts_userland)
{
    assert_the_kernel_gets_modules("default", "host");
}

SLOW_TEST_EACH(the_kernel_asks_for_modules_in_the_minimal_guest, STOCK_KERNELS)
{
    assert_the_kernel_gets_modules(param, "minimal");
}

/* The root has neither /sbin nor a modprobe, and its /boot covers the guest's. */
SLOW_TEST(another_root_file_system_gets_modules_too)
{
    assert_status(run_shell("mkdir -p root/usr/bin root/boot && ln -s usr/bin root/bin"), 0);
    Outcome *outcome = coldread("exec", "--userland", "./root", "--",
                                "ip link add type veth && grep veth /proc/modules && ls /boot");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "config-");
}

/* The sysctl makes the kernel run modprobe while coldread waits for the write. */
TEST(a_scenario_loads_a_file_and_a_sysctl_loads_a_module)
{
    assert_status(run_program("cp", packaged_module("vxlan"), "mine.ko"), 0);
    Outcome *outcome = run_scenario(
        "duration: until-done\n"
        "modules: [mine.ko]\n"
        "sysctls: {net.ipv4.tcp_congestion_control: bbr}\n"
        "cgroups: {a: {work: [{run: [cat, /proc/modules]}, {run: [modprobe, veth]}]}}\n");
    assert_verdict(outcome, "pass");
    char *loaded = outcome_file(outcome, "output/1-cat.out");
    assert_contains(loaded, "vxlan ");
    assert_contains(loaded, "udp_tunnel ");
    assert_contains(loaded, "tcp_bbr ");
}

/* The agent makes this write itself, so it cannot serve the modprobe that the kernel runs for it.
 */
SLOW_TEST(modprobe_gives_up_on_an_agent_that_waits_for_it)
{
    Machine *machine = live_boot("default");
    g_autoptr(GError) error = NULL;
    ck_assert(!agent_write(machine_agent(machine), "/proc/sys/net/ipv4/tcp_congestion_control",
                           "bbr", &error));
    ck_assert_msg(g_error_matches(error, AGENT_ERROR, AGENT_ERROR_REFUSED), "%s", error->message);
    assert_contains(guest_shell(machine, "modprobe tcp_bbr && " LOADED), "tcp_bbr\n");
}

SLOW_TEST(a_file_that_the_kernel_will_not_take_is_explained)
{
    Outcome *outcome =
        run_scenario(test_format("{modules: ['%s'], cgroups: {a: {}}}", packaged_module("veth")),
                     "-k", "debian:6.12");
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "was veth built for Linux 6.12");

    outcome = run_scenario(test_format("{userland: host, modules: ['%s'], cgroups: {a: {}}}",
                                       packaged_module("overlay")));
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "the guest has loaded the kernel's own overlay");
}

/* Debian's image has no config in it. What is derived must agree with the package's. */
SLOW_TEST(a_bare_image_gets_the_options_that_it_proves)
{
    const Kernel *packaged = test_kernel("debian:6.18");
    assert_status(run_program("cp", packaged->image_path, "bare"), 0);
    Outcome *outcome =
        coldread("exec", "-k", "./bare", "--userland", "minimal", "--", "grep ^C /boot/config-*");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "CONFIG_HZ=");
    assert_contains(outcome->out, "CONFIG_SCHED_CLASS_EXT=y\n");
    assert_lacks(outcome->out, "CONFIG_VETH");
    const char *real = test_read(packaged->config_path);
    for (char **line = test_keep(g_strsplit(g_strchomp(outcome->out), "\n", -1)); *line; line++)
        assert_contains(real, test_format("\n%s\n", *line));

    /* libbpf refuses a program whose strong extern it cannot resolve. */
    test_write("hz.c",
               "extern unsigned CONFIG_HZ __attribute__((section(\".kconfig\")));\n"
               "__attribute__((section(\"socket\"))) int hz(void *c) { return CONFIG_HZ; }\n");
    assert_status(run_shell("clang -target bpf -O2 -g -c hz.c"), 0);
    if (run_shell("command -v bpftool")->status != 0)
        test_skip("this host has no bpftool in PATH");
    assert_status(coldread("exec", "-k", "./bare", "--userland", "minimal", "--include", "hz.o",
                           "--", "bpftool", "prog", "load", "hz.o", "/sys/fs/bpf/hz"),
                  0);
}
