/* What a kernel can do. Its BTF shows what is built in, whether or not its config is known. */
#include "host/base/files.h"
#include "kernels/cache/store.h"

/* A name; the option behind it; a function that only it brings, and that cannot have been inlined
 * away; and the module that may bring it instead. */
#define FEATURES(ROW)                                                                              \
    ROW("psi", "PSI", "psi_task_change", NULL)                                                     \
    ROW("irq_pressure", "IRQ_TIME_ACCOUNTING", "psi_account_irqtime", NULL)                        \
    ROW("sched_ext", "SCHED_CLASS_EXT", "scx_bpf_create_dsq", NULL)                                \
    ROW("bpf", "BPF_SYSCALL", "bpf_map_put", NULL)                                                 \
    ROW("kprobes", "KPROBES", "register_kprobe", NULL)                                             \
    ROW("kretprobes", "KRETPROBES", "pre_handler_kretprobe", NULL)                                 \
    ROW("fprobe", "FPROBE", "register_fprobe", NULL)                                               \
    ROW("fentry", "DYNAMIC_FTRACE_WITH_DIRECT_CALLS", "register_ftrace_direct", NULL)              \
    ROW("tracepoints", "TRACEPOINTS", "tracepoint_probe_register", NULL)                           \
    ROW("schedstats", "SCHEDSTATS", "__update_stats_wait_start", NULL)                             \
    ROW("lockdep", "PROVE_LOCKING", "lockdep_hardirqs_on_prepare", NULL)                           \
    ROW("cpu_weight", "FAIR_GROUP_SCHED", "sched_group_set_shares", NULL)                          \
    ROW("cpu_max", "CFS_BANDWIDTH", "sched_cfs_period_timer", NULL)                                \
    ROW("cpuset", "CPUSETS", "cpuset_css_alloc", NULL)                                             \
    ROW("memory_cgroup", "MEMCG", "mem_cgroup_css_alloc", NULL)                                    \
    ROW("io_cgroup", "BLK_CGROUP", "blkcg_css_alloc", NULL)                                        \
    ROW("cpu_hotplug", "HOTPLUG_CPU", "remove_cpu", NULL)                                          \
    ROW("numa", "NUMA", "__node_distance", NULL)                                                   \
    ROW("swap", "SWAP", "si_swapinfo", NULL)                                                       \
    ROW("virtio_pci", "VIRTIO_PCI", "virtio_pci_probe", "virtio_pci")                              \
    ROW("virtio_console", "VIRTIO_CONSOLE", "virtcons_probe", "virtio_console")                    \
    ROW("virtio_blk", "VIRTIO_BLK", "virtblk_probe", "virtio_blk")                                 \
    ROW("virtiofs", "VIRTIO_FS", "virtio_fs_probe", "virtiofs")                                    \
    ROW("9p", "NET_9P_VIRTIO", "p9_virtio_probe", "9pnet_virtio")

typedef struct {
    const char *name, *option, *function, *module;
} KernelFeature;

#define FEATURE_ROW(name, option, function, module) {name, "CONFIG_" option, function, module},
#define FEATURE_NAME(name, option, function, module) name,
static const KernelFeature features[] = {FEATURES(FEATURE_ROW)};
static const char *const feature_names[] = {FEATURES(FEATURE_NAME) NULL};

const char *const *kernel_feature_names(void)
{
    return feature_names;
}

static gboolean is_built_in(const Kernel *kernel, const KernelFeature *feature)
{
    KernelInternals *internals = kernel->internals;

    g_autoptr(GBytes) btf = internals->types ? NULL : files_map(kernel->btf_path, NULL);
    if (btf)
        internals->types = types_new(btf, NULL);
    return internals->types && types_find(internals->types, BTF_KIND_FUNC, feature->function);
}

/* Built in, or as a module. */
static gboolean is_available(const Kernel *kernel, const KernelFeature *feature)
{
    if (is_built_in(kernel, feature))
        return TRUE;
    g_autoptr(GPtrArray) modules =
        feature->module ? kernel_load_modules(kernel, ARGV(feature->module), TRUE, NULL) : NULL;
    return modules != NULL;
}

/* Each of these returns why the thing is missing, or NULL. */

static char *lacks_option(const Kernel *kernel, const char *option)
{
    const char *value = kernel_config_value(kernel, option);

    if (!value)
        return g_strdup_printf("the kernel's config is unknown, so %s cannot be confirmed", option);
    return g_str_equal(value, "n") ? g_strdup_printf("the kernel was built without %s", option)
                                   : NULL;
}

/* @setting is "CONFIG_X=VALUE". */
static char *lacks_value(const Kernel *kernel, const char *setting)
{
    g_auto(GStrv) sides = g_strsplit(setting, "=", 2);
    g_autofree char *unquoted = g_shell_unquote(sides[1], NULL);
    const char *value = kernel_config_value(kernel, sides[0]);

    if (!value)
        return lacks_option(kernel, setting);
    if (g_str_equal(value, sides[1]) || g_strcmp0(value, unquoted) == 0)
        return NULL;
    return g_strdup_printf("the kernel has %s=%s", sides[0], value);
}

static char *lacks_feature(const Kernel *kernel, const KernelFeature *feature)
{
    const char *value = kernel_config_value(kernel, feature->option);

    if (g_strcmp0(value, "n") != 0 && is_available(kernel, feature))
        return NULL;
    if (g_strcmp0(value, "y") == 0)
        return g_strdup_printf("the kernel has %s but not %s()", feature->option,
                               feature->function);
    if (feature->module && g_strcmp0(value, "n") != 0)
        return g_strdup_printf("%s is not built in, and the module %s was not found",
                               feature->option, feature->module);
    return g_strdup_printf("the kernel was built without %s", feature->option);
}

static char *lacks(const Kernel *kernel, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(features); i++)
        if (g_str_equal(name, features[i].name) ||
            (g_str_equal(name, features[i].option) && !kernel_config_value(kernel, name)))
            return lacks_feature(kernel, &features[i]);
    if (g_str_has_prefix(name, "CONFIG_"))
        return strchr(name, '=') ? lacks_value(kernel, name) : lacks_option(kernel, name);
    return g_strdup_printf("there is no feature called \"%s\"", name);
}

gboolean kernel_has_feature(const Kernel *kernel, const char *feature, char **why_not)
{
    g_autofree char *reason = lacks(kernel, feature);
    gboolean present = reason == NULL;

    if (why_not)
        *why_not = g_steal_pointer(&reason);
    return present;
}

/* Beside the features, options that BPF programs commonly declare as __kconfig externs. */
static const KernelFeature kconfig_externs[] = {
    {.option = "CONFIG_PREEMPT_RCU", .function = "__rcu_read_lock"},
    {.option = "CONFIG_SMP", .function = "smp_call_function_many"},
    {.option = "CONFIG_CGROUPS", .function = "cgroup_mkdir"},
    {.option = "CONFIG_MMU", .function = "handle_mm_fault"},
    {.option = "CONFIG_ARCH_HAS_SYSCALL_WRAPPER", .function = "__x64_sys_getpid"},
    {.option = "CONFIG_X86_64", .function = "do_syscall_64"},
};

static void add_proven(GString *text, const Kernel *kernel, const KernelFeature *rows, gsize count)
{
    for (gsize i = 0; i < count; i++)
        if (is_built_in(kernel, &rows[i]))
            g_string_append_printf(text, "%s=y\n", rows[i].option);
}

GBytes *kernel_config_text(const Kernel *kernel, guint hz, GError **error)
{
    if (kernel->internals->config)
        return files_map(kernel->config_path, error);

    GString *text = g_string_new(
        "# This kernel came without its config. coldread found these options in the kernel.\n"
        "# An option that is not listed here may still be set.\n"
        "CONFIG_DEBUG_INFO_BTF=y\n");
    if (hz)
        g_string_append_printf(text, "CONFIG_HZ=%u\n", hz);
    add_proven(text, kernel, features, G_N_ELEMENTS(features));
    add_proven(text, kernel, kconfig_externs, G_N_ELEMENTS(kconfig_externs));
    return g_string_free_to_bytes(text);
}
