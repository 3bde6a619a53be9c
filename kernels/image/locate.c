#include "kernels/image/locate.h"

#include "host/arch/table.h"
#include "host/base/files.h"
#include "kernels/image/elf.h"

#include <errno.h>
#include <glob.h>

/* In these tables, '@' stands for the release, '%' for the name of an architecture's boot image,
 * and '&' for its folder in the kernel's source. */

static const char *const images_in_folder[] = {
    "&/boot/%",
    "vmlinux",
    "boot/vmlinuz-*",
    "usr/lib/modules/*/vmlinuz*",
    "lib/modules/*/vmlinuz*",
    "boot/%*",
    "vmlinuz*",
    "%",
};

static const char *const host_images[] = {
    "/boot/vmlinuz-@",
    "/usr/lib/modules/@/vmlinuz",
    "/lib/modules/@/vmlinuz",
    "/boot/kernel-@",
    "/boot/%-@",
    "/run/booted-system/kernel",
    NULL,
};

/* Relative to the image's folder. The host's own come last, for an image that was copied. */
static const char *const module_folders[] = {
    "../@", "../lib/modules/@", "../usr/lib/modules/@", "lib/modules/@", "/lib/modules/@", NULL,
};
static const char *const configs[] = {
    "config-@",
    "../@/config",
    "../lib/modules/@/config",
    "../usr/lib/modules/@/config",
    "../../../../boot/config-@",
    NULL,
};
static const char *const symbol_files[] = {
    "vmlinux",
    "vmlinux-@",
    "/usr/lib/debug/boot/vmlinux-@",
    "/usr/lib/debug/lib/modules/@/vmlinux",
    "/lib/modules/@/build/vmlinux",
    NULL,
};

static char *expand(const char *pattern, const Arch *arch, const char *release)
{
    GString *path = g_string_new(pattern);

    g_string_replace(path, "%", arch->image->name, 0);
    g_string_replace(path, "&", arch->image->source_folder, 0);
    g_string_replace(path, "@", release, 0);
    return g_string_free(path, FALSE);
}

static char *first_existing(const char *const *patterns, const char *folder, const Arch *arch,
                            const char *release)
{
    for (; *patterns; patterns++) {
        g_autofree char *relative = expand(*patterns, arch, release);
        g_autofree char *path = g_canonicalize_filename(relative, folder);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static gboolean glob_for_any_arch(const char *escaped_folder, const char *pattern, glob_t *found)
{
    for (const Arch *const *arch = arch_list(); *arch; arch++) {
        g_autofree char *relative = expand(pattern, *arch, "");
        g_autofree char *path = g_build_filename(escaped_folder, relative, NULL);
        if (glob(path, 0, NULL, found) == 0)
            return TRUE;
    }
    return FALSE;
}

char *locate_image(const char *folder, GError **error)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (const char *at = folder; *at; at++)
        g_string_append_printf(escaped, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);

    for (gsize i = 0; i < G_N_ELEMENTS(images_in_folder); i++) {
        glob_t found;
        if (!glob_for_any_arch(escaped->str, images_in_folder[i], &found))
            continue;

        char *image = found.gl_pathc == 1 ? g_strdup(found.gl_pathv[0]) : NULL;
        if (!image)
            (void)host_refuse(error, "holds %zu kernels; name one, such as %s", found.gl_pathc,
                              found.gl_pathv[0]);
        globfree(&found);
        return image;
    }
    if (files_has(folder, "Kconfig"))
        (void)host_refuse(error, "holds source that is not built; run make there, or use "
                                 "`coldread kernel build`");
    else
        (void)host_refuse(error, "holds no kernel image (%s, vmlinuz or vmlinux)",
                          arch_default()->image->name);
    return NULL;
}

char *locate_host_image(const char *release, GError **error)
{
    g_autofree char *image = first_existing(host_images, "/", arch_default(), release);
    if (!image)
        (void)host_refuse(error, "the running kernel, %s, has no image in /boot or /lib/modules",
                          release);
    else if (g_access(image, R_OK) != 0)
        (void)host_refuse(error, "cannot read %s: %s", image, g_strerror(errno));
    else
        return g_steal_pointer(&image);
    return NULL;
}

gboolean locate_wants_file(const char *base_name)
{
    static const char *const patterns[] = {
        "vmlinuz*", "config", "config-*", "*.ko", "*.ko.*", "modules.builtin",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], base_name))
            return TRUE;
    for (const Arch *const *arch = arch_list(); *arch; arch++)
        if (g_str_has_prefix(base_name, (*arch)->image->name))
            return TRUE;
    return FALSE;
}

static void try_symbol_file(Kernel *kernel, const char *path, const char *build_id)
{
    g_autoptr(GBytes) file = kernel->elf_path || !build_id ? NULL : files_map_input(path, NULL);
    g_autofree char *id = file ? elf_file_build_id(file) : NULL;
    g_autoptr(GBytes) symbols = id ? elf_file_section(file, ".symtab") : NULL;

    if (symbols && g_str_equal(id, build_id))
        kernel->elf_path = g_strdup(path);
}

void locate_companions(Kernel *kernel, const char *image_path, const char *build_id,
                       const char *build_tree)
{
    g_autofree char *folder = g_path_get_dirname(image_path);
    /* The top of the build tree that the image lies in, or NULL. */
    g_autofree char *boot = expand("/&/boot", kernel->arch, "");
    g_autofree char *top =
        g_canonicalize_filename(g_str_has_suffix(folder, boot) ? "../../.." : ".", folder);
    const char *tree = files_has(top, ".config") && files_has(top, "Makefile") ? top : NULL;

    kernel->modules_dir =
        tree ? g_strdup(tree)
             : first_existing(module_folders, folder, kernel->arch, kernel->release);
    if (!kernel->config_path)
        kernel->config_path = tree ? g_build_filename(tree, ".config", NULL)
                                   : first_existing(configs, folder, kernel->arch, kernel->release);

    try_symbol_file(kernel, image_path, build_id);
    if (tree || build_tree) {
        g_autofree char *path = g_build_filename(tree ? tree : build_tree, "vmlinux", NULL);
        try_symbol_file(kernel, path, build_id);
    }
    for (const char *const *pattern = symbol_files; *pattern; pattern++) {
        g_autofree char *relative = expand(*pattern, kernel->arch, kernel->release);
        g_autofree char *path = g_canonicalize_filename(relative, folder);
        try_symbol_file(kernel, path, build_id);
    }
}
