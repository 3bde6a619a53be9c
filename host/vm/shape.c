#include "host/vm/shape.h"

guint vm_shape_llc_cores(const VmShape *shape, guint llc)
{
    return shape->llc_cores[0] ? shape->llc_cores[llc % shape->llcs] : shape->cores;
}

guint vm_shape_cpus(const VmShape *shape)
{
    guint node_cores = 0;
    for (guint llc = 0; llc < shape->llcs; llc++)
        node_cores += vm_shape_llc_cores(shape, llc);
    return shape->nodes * node_cores * shape->threads;
}

guint vm_shape_possible_cpus(const VmShape *shape)
{
    return MAX(shape->possible_cpus, vm_shape_cpus(shape));
}

VmCpuPlace vm_shape_place(const VmShape *shape, guint cpu)
{
    VmCpuPlace place = {.core = cpu / shape->threads, .thread = cpu % shape->threads};
    guint core_in_llc = place.core;
    while (core_in_llc >= vm_shape_llc_cores(shape, place.llc))
        core_in_llc -= vm_shape_llc_cores(shape, place.llc++);
    place.node = place.llc / shape->llcs;
    place.slot = (place.llc * shape->cores + core_in_llc) * shape->threads + place.thread;
    return place;
}

/* An empty slot beside a CPU will not do for an absent one: Linux may ignore it. */
guint vm_shape_sockets(const VmShape *shape)
{
    guint per_socket = shape->cores * shape->threads;
    guint absent = vm_shape_possible_cpus(shape) - vm_shape_cpus(shape);
    return shape->nodes * shape->llcs + (absent + per_socket - 1) / per_socket;
}

guint vm_shape_slots(const VmShape *shape)
{
    return vm_shape_sockets(shape) * shape->cores * shape->threads;
}

gboolean vm_shape_node_has_memory(const VmShape *shape, guint node)
{
    return node < shape->nodes - shape->memoryless_nodes || node >= shape->nodes;
}

char *vm_shape_kernel_arg(const VmShape *shape)
{
    guint possible = vm_shape_possible_cpus(shape);
    return possible < vm_shape_slots(shape) ? g_strdup_printf("nr_cpus=%u", possible) : NULL;
}

/* Each is "+name" or "-name", and of two with one name the later counts. QEMU reads an underscore
 * in a name as a hyphen. */
static char **list_features(const VmShape *shape, const Arch *arch)
{
    g_autofree char *text =
        g_strconcat(shape->five_level ? "+" : "-", arch->qemu->five_level_feature,
                    shape->cpu_features ? "," : NULL, shape->cpu_features, NULL);
    return g_strsplit(g_strdelimit(text, "_", '-'), ",", -1);
}

char *vm_shape_qemu_cpu(const VmShape *shape, const Arch *arch, gboolean kvm)
{
    GString *cpu = g_string_new(arch->qemu->cpu_model(kvm, shape->threads, shape->cpu_features));
    g_auto(GStrv) features = list_features(shape, arch);
    for (char **feature = features; *feature; feature++)
        g_string_append_printf(cpu, ",%s=%s", *feature + 1, **feature == '+' ? "on" : "off");
    return g_string_free(cpu, FALSE);
}

char **vm_shape_wanted_features(const VmShape *shape, const Arch *arch)
{
    g_autoptr(GStrvBuilder) wanted = g_strv_builder_new();
    g_auto(GStrv) features = list_features(shape, arch);
    for (char **feature = features; *feature; feature++) {
        char **later = feature + 1;
        while (*later && !g_str_equal(*later + 1, *feature + 1))
            later++;
        if (**feature == '+' && !*later)
            g_strv_builder_add(wanted, *feature + 1);
    }
    return g_strv_builder_end(wanted);
}
