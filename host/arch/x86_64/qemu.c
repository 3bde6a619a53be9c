#include "host/arch/x86_64/x86_64.h"

#include <string.h>
#include <time.h>

#define TSC_MEASURE_US 5000
#define ICOUNT_TSC_KHZ 1000000
#define FLAGS_LABEL " EFLAGS: "
#define FLAGS_RESERVED 0xffc08028
#define FLAG_INTERRUPTS 0x200
#define MITIGATION_ARGUMENTS "(^| )(pti|spec|mitigations|retbleed|mds|l1tf)[a-z0-9_]*="

static const char *cpu_model(gboolean kvm, guint threads, const char *features)
{
    if (kvm)
        return threads > 1 ? "host,topoext=on" : "host";
    /* Only an AMD CPU can be emulated with virtualization. */
    if (features && strstr(features, "+svm"))
        return "max,erms=off,monitor=off";
    /* Intel, because TCG cannot describe the threads and caches of an AMD CPU. Without ERMS,
     * because the kernel would then copy memory a byte at a time, as TCG really does it. */
    return "Haswell-noTSX,erms=off,pdpe1gb=on,pcid=off,invpcid=off,x2apic=off,tsc-deadline=off";
}

#ifdef __x86_64__
typedef struct {
    guint64 ticks;
    gint64 ns;
} ClockPair;

/* Of several tries, the one least disturbed. */
static ClockPair read_clocks(void)
{
    ClockPair best = {0};
    guint64 best_spread = G_MAXUINT64;
    for (int i = 0; i < 16; i++) {
        struct timespec now;
        guint64 before = __builtin_ia32_rdtsc();
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        guint64 spread = __builtin_ia32_rdtsc() - before;
        if (spread < best_spread) {
            best_spread = spread;
            best = (ClockPair){.ticks = before + spread / 2,
                               .ns = now.tv_sec * 1000000000LL + now.tv_nsec};
        }
    }
    return best;
}

static guint64 host_tsc_khz(void)
{
    ClockPair start = read_clocks();
    g_usleep(TSC_MEASURE_US);
    ClockPair end = read_clocks();
    return (end.ticks - start.ticks) * 1000000 / (guint64)(end.ns - start.ns);
}
#else
static guint64 host_tsc_khz(void)
{
    return 0;
}
#endif

static char *kernel_args(gboolean kvm, const char *user_args)
{
    GString *args = g_string_new("no_timer_check noreplace-smp pci=lastbus=0 i8042.nokbd "
                                 "i8042.noaux");
    /* The TSC is the same on every vCPU. Under KVM it runs on through a freeze while kvm-clock
     * stops. The clocksource watchdog would take that for a fault, and end IRQ time accounting. */
    g_string_append(args, " tsc=reliable");
    /* The kernel would prefer a TSC that is said to be invariant. */
    if (kvm)
        g_string_append(args, " clocksource=kvm-clock");
    /* An emulator does not speculate, and pays dearly for every barrier. */
    if (!kvm && !g_regex_match_simple(MITIGATION_ARGUMENTS, user_args, 0, 0))
        g_string_append(args, " mitigations=off");
    return g_string_free(args, FALSE);
}

/* An emulated TSC is the host's, or 1 GHz under icount. Left to time it against the PIT on a busy
 * host, the kernel gets it wrong or gives it up. */
static char *clock_arg(gboolean kvm, gboolean icount)
{
    guint64 tsc_khz = kvm ? 0 : icount ? ICOUNT_TSC_KHZ : host_tsc_khz();
    return tsc_khz ? g_strdup_printf("tsc_early_khz=%" G_GUINT64_FORMAT, tsc_khz) : NULL;
}

static const char *const shown[] = {"rip", "rsp", "rbp", "rfl", "rax", "rbx", "rcx", "rdx",
                                    "rsi", "rdi", "r8",  "r9",  "r10", "r11", "r12", "r13",
                                    "r14", "r15", "cr0", "cr2", "cr3", "cr4"};

/* Finds "NAME=hex". QEMU pads short names with a space, and prints E for R outside long mode. */
static guint64 find_value(const char *text, const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autofree char *label = g_strdup_printf("%-3s=", upper);
    const char *at = strstr(text, label);
    if (!at && label[0] == 'R') {
        label[0] = 'E';
        at = strstr(text, label);
    }
    return at ? g_ascii_strtoull(at + strlen(label), NULL, 16) : 0;
}

static CpuRegisters parse_registers(const char *text)
{
    CpuRegisters cpu = {
        .pc = virt(find_value(text, "rip")),
        .sp = virt(find_value(text, "rsp")),
        .fp = virt(find_value(text, "rbp")),
        .in_user_mode = find_value(text, "cpl") == 3,
        .halted = find_value(text, "hlt") != 0,
        .interrupts_enabled = (find_value(text, "rfl") & FLAG_INTERRUPTS) != 0,
        .count = G_N_ELEMENTS(shown),
    };
    for (guint i = 0; i < cpu.count; i++) {
        g_strlcpy(cpu.all[i].name, shown[i], sizeof(cpu.all[i].name));
        cpu.all[i].value = find_value(text, shown[i]);
    }
    return cpu;
}

static gboolean shows_impossible_flags(const char *line)
{
    const char *flags = strstr(line, "RSP: ") ? strstr(line, FLAGS_LABEL) : NULL;
    return flags && (g_ascii_strtoull(flags + strlen(FLAGS_LABEL), NULL, 16) & FLAGS_RESERVED);
}

const ArchQemu x86_64_qemu = {
    .program = "qemu-system-x86_64",
    .debian_package = "qemu-system-x86",
    .domain_type = "arch='x86_64' machine='pc'",
    .domain_features = "<features><acpi/><apic/><smm state='off'/></features>"
                       "<clock offset='utc'><timer name='rtc' track='guest'/></clock>",
    .ram_name = "pc.ram",
    .console = "ttyS0",
    .share_address = "1e.0",
    .eject_share = "o /w 0xae08 0x40000000", /* the ACPI eject register has a bit for each slot */
    .hotplug_event = "/sys/firmware/acpi/interrupts/gpe01",
    .cpu_model = cpu_model,
    .five_level_feature = "la57",
    /* Recent kernels count them only under a hypervisor that they know, which TCG is not. They take
     * QEMU's vmport for VMware if the serial number says so, and CPUID names no other. */
    .absent_cpu_options = (const char *const[]){"-smbios", "type=1,serial=VMware", "-global",
                                                "x86_64-cpu.hypervisor=off", NULL},
    /* The guest has measured the host's TSC and, under KVM, has seen its CPU's features. */
    .cpuinfo_keys = (const char *const[]){"model", "flags", "bogomips", NULL},
    .kernel_args = kernel_args,
    .clock_arg = clock_arg,
    .register_reader = "x86_cpu_gdb_read_register",
    .integer_registers = 18,
    .pc_register = 16,
    .pause_instruction = "\xf3\x90",
    .limits[SHAPE_CPUS].arguments = "^(nr[_-]cpus=|maxcpus=|possible[_-]cpus=|nosmp$|l1tf=full|"
                                    "acpi=off$|nolapic$|disableapic$)|(^|[=,])nosmt",
    .limits[SHAPE_CPUS].remedy = "ask for fewer with --cpus, or build the kernel with "
                                 "CONFIG_SMP=y, CONFIG_ACPI=y and a larger CONFIG_NR_CPUS",
    .limits[SHAPE_NODES].arguments = "^(numa=|acpi=off$|mem=|nr[_-]cpus=)",
    .limits[SHAPE_NODES].remedy = "build the kernel with CONFIG_NUMA=y, CONFIG_ACPI_NUMA=y and a "
                                  "larger CONFIG_NODES_SHIFT",
    .limits[SHAPE_PAGING].arguments = "^no5lvl$",
    .limits[SHAPE_PAGING].remedy = "build the kernel with CONFIG_X86_5LEVEL=y, and leave la57 on",
    .parse_registers = parse_registers,
    /* Before 8.0, it can leave an operand of the instruction before it in the flags. An interrupt
     * just then crashes a healthy kernel, whose allocator uses that instruction. Hiding it from the
     * guest is no way out: kmalloc_nolock(), and so BPF's timers, would always fail. */
    .corrupting_versions = "^QEMU emulator version [0-7]\\.",
    .corrupting_instruction = "cmpxchg16b",
    .shows_impossible_flags = shows_impossible_flags,
};
