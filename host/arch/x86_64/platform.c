#include "host/arch/arch.h"

#include <string.h>
#include <time.h>

#define TSC_MEASURE_US 5000
#define ICOUNT_TSC_KHZ 1000000

const char *arch_qemu_program(void)
{
    return "qemu-system-x86_64";
}

const char *arch_domain_type(void)
{
    return "arch='x86_64' machine='pc'";
}

const char *arch_console_device(void)
{
    return "ttyS0";
}

static const char *base_cpu(const VmShape *shape, gboolean kvm)
{
    if (kvm)
        return shape->threads > 1 ? "host,topoext=on" : "host";
    /* Only an AMD CPU can be emulated with virtualization. */
    if (shape->cpu_features && strstr(shape->cpu_features, "+svm"))
        return "max,erms=off,monitor=off";
    /* Intel, because TCG cannot describe the threads and caches of an AMD CPU. Without ERMS,
     * because the kernel would then copy memory a byte at a time, as TCG really does it. */
    return "Haswell-noTSX,erms=off,pdpe1gb=on,pcid=off,invpcid=off,x2apic=off,tsc-deadline=off";
}

const char *arch_five_level_feature(void)
{
    return "la57";
}

/* Each is "+name" or "-name", and of two with one name the later counts. QEMU reads an underscore
 * in a name as a hyphen. */
static char **list_features(const VmShape *shape)
{
    g_autofree char *text =
        g_strconcat(shape->five_level ? "+" : "-", arch_five_level_feature(),
                    shape->cpu_features ? "," : NULL, shape->cpu_features, NULL);
    return g_strsplit(g_strdelimit(text, "_", '-'), ",", -1);
}

char *arch_qemu_cpu(const VmShape *shape, gboolean kvm)
{
    GString *cpu = g_string_new(base_cpu(shape, kvm));
    g_auto(GStrv) features = list_features(shape);
    for (char **feature = features; *feature; feature++)
        g_string_append_printf(cpu, ",%s=%s", *feature + 1, **feature == '+' ? "on" : "off");
    return g_string_free(cpu, FALSE);
}

char **arch_wanted_features(const VmShape *shape)
{
    g_autoptr(GStrvBuilder) wanted = g_strv_builder_new();
    g_auto(GStrv) features = list_features(shape);
    for (char **feature = features; *feature; feature++) {
        char **later = feature + 1;
        while (*later && !g_str_equal(*later + 1, *feature + 1))
            later++;
        if (**feature == '+' && !*later)
            g_strv_builder_add(wanted, *feature + 1);
    }
    return g_strv_builder_end(wanted);
}

gboolean arch_argument_limits(const char *word, ShapeAspect part)
{
    static const char *const patterns[] = {
        [SHAPE_CPUS] = ("^(nr[_-]cpus=|maxcpus=|possible[_-]cpus=|nosmp$|l1tf=full|acpi=off$|"
                        "nolapic$|disableapic$)|(^|[=,])nosmt"),
        [SHAPE_NODES] = "^(numa=|acpi=off$|mem=|nr[_-]cpus=)",
        [SHAPE_PAGING] = "^no5lvl$",
    };
    return g_regex_match_simple(patterns[part], word, G_REGEX_RAW, 0);
}

const char *arch_kvm_clock_fault(const char *available, const char *current)
{
    if (!strstr(available, "kvm-clock"))
        return "build the kernel with CONFIG_KVM_GUEST=y and leave kvm-clock on";
    return g_str_has_prefix(current, "tsc") ? "do not make the TSC its clocksource" : NULL;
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
            best = (ClockPair){before + spread / 2, now.tv_sec * 1000000000LL + now.tv_nsec};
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

static gboolean mentions_mitigations(const char *args)
{
    return g_regex_match_simple("(^| )(pti|spec|mitigations|retbleed|mds|l1tf)[a-z0-9_]*=", args, 0,
                                0);
}

char *arch_kernel_args(gboolean kvm, const char *user_args)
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
    if (!kvm && !mentions_mitigations(user_args))
        g_string_append(args, " mitigations=off");
    return g_string_free(args, FALSE);
}

/* An emulated TSC is the host's, or 1 GHz under icount. Left to time it against the PIT on a busy
 * host, the kernel gets it wrong or gives it up. */
char *arch_clock_arg(gboolean kvm, gboolean icount)
{
    guint64 tsc_khz = kvm ? 0 : icount ? ICOUNT_TSC_KHZ : host_tsc_khz();
    return tsc_khz ? g_strdup_printf("tsc_early_khz=%" G_GUINT64_FORMAT, tsc_khz) : NULL;
}
