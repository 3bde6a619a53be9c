#include "host/vm/shape.h"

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
