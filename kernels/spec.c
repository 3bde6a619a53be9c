#include "kernels/spec.h"

#include "host/base/files.h"
#include "kernels/cache/entry.h"
#include "kernels/fetch/debian.h"
#include "kernels/image/locate.h"
#include "kernels/tools/unpack.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define MAX_NAME_BYTES 64
#define DEFAULT_SERIES "6.18"
#define DEFAULT_SPEC "debian:" DEFAULT_SERIES

/* The beginnings of the names of packages that make up one kernel; the rest of the name is the
 * same for all. Longer ones come first. */
static const char *const package_parts[] = {
    "linux-image-unsigned-",
    "linux-binary-unsigned-",
    "linux-image-",
    "linux-binary-",
    "linux-base-",
    "linux-modules-extra-",
    "linux-modules-",
    "kernel-modules-core-",
    "kernel-modules-extra-",
    "kernel-modules-",
    "kernel-core-",
    "kernel-",
    NULL,
};

char *kernel_default_spec(void)
{
    static const char *const specs[] = {
        [DEBIAN_MAY_HAVE] = DEFAULT_SPEC,
        [DEBIAN_DROPPED] = "debian:latest",
        [DEBIAN_NO_MIRROR] = "host",
    };
    g_autoptr(CacheEntry) cached = cache_entry_read(DEFAULT_SPEC);
    return g_strdup(cached ? DEFAULT_SPEC : specs[debian_offer(DEFAULT_SERIES)]);
}

gboolean spec_check_name(const char *name, GError **error)
{
    gsize length = strspn(name, SPEC_NAME_CHARACTERS);

    if (g_str_equal(name, "host"))
        return host_refuse(error, "the name \"host\" stands for the running kernel");
    return (g_ascii_isalnum(name[0]) && !name[length] && length <= MAX_NAME_BYTES) ||
           host_refuse(error,
                       "\"%s\" cannot name a kernel: use up to %d letters, digits and ._+-, "
                       "starting with a letter or a digit",
                       name, MAX_NAME_BYTES);
}

/* @path comes last, so that its files win. */
static GStrv with_siblings(const char *path)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_autofree char *folder = g_path_get_dirname(path);
    const char *name = strrchr(path, '/') + 1;
    const char *const *own = package_parts;

    while (*own && !g_str_has_prefix(name, *own))
        own++;
    for (const char *const *part = package_parts; *own && *part; part++) {
        g_autofree char *sibling = g_strconcat(folder, "/", *part, name + strlen(*own), NULL);
        if (part != own && unpack_is_package(sibling))
            g_strv_builder_add(files, sibling);
    }
    g_strv_builder_add(files, path);
    return g_strv_builder_end(files);
}

static void set_files(KernelSpec *spec, SpecKind kind, GStrv files)
{
    spec->kind = kind;
    spec->files = files;
    for (char **file = files; *file; file++) {
        g_autofree char *earlier = spec->stamp;
        g_autofree char *stamp = files_stamp(*file);
        spec->stamp = g_strconcat(earlier, stamp, "/", NULL);
    }
}

static gboolean set_image(KernelSpec *spec, char *image)
{
    if (!image)
        return FALSE;
    set_files(spec, SPEC_IMAGE, g_memdup2((char *[]){image, NULL}, 2 * sizeof image));
    return TRUE;
}

static gboolean refuse_missing(const char *text, GError **error)
{
    if (strchr(text, '/') || errno != ENOENT)
        return host_refuse(error, "cannot read the kernel %s: %s", text, g_strerror(errno));
    if (debian_check_series(text, NULL))
        return host_refuse(error, "no kernel \"%s\"; did you mean debian:%s?", text, text);
    return host_refuse(
        error,
        "no kernel \"%s\": expected a path, default, host, apt:PACKAGE, debian:SERIES, or "
        "a name from `coldread kernel list`",
        text);
}

static gboolean parse_path(KernelSpec *spec, const char *text, GError **error)
{
    g_free(spec->key);
    spec->key = realpath(text, NULL);
    if (!spec->key)
        return refuse_missing(text, error);
    if (unpack_is_package(spec->key)) {
        set_files(spec, SPEC_PACKAGES, with_siblings(spec->key));
        return TRUE;
    }
    if (!g_file_test(spec->key, G_FILE_TEST_IS_DIR))
        return set_image(spec, g_strdup(spec->key));
    if (set_image(spec, locate_image(spec->key, error)))
        return TRUE;
    g_prefix_error(error, "%s: ", text);
    return FALSE;
}

static gboolean parse(KernelSpec *spec, const char *text, GError **error)
{
    if (g_str_has_prefix(text, "debian:")) {
        spec->kind = SPEC_DEBIAN;
        spec->name = g_strdup(strchr(text, ':') + 1);
        return debian_check_series(spec->name, error);
    }
    if (g_str_has_prefix(text, "apt:")) {
        spec->kind = SPEC_APT;
        spec->name = g_strdup(strchr(text, ':') + 1);
        return apt_check_package(spec->name, error);
    }
    if (g_str_equal(text, "host")) {
        struct utsname host;
        uname(&host);
        if (set_image(spec, locate_host_image(host.release, &spec->no_image)))
            return TRUE;
        spec->kind = SPEC_HOST_PACKAGE;
        spec->name = g_strconcat("linux-image-", host.release, NULL);
        g_free(spec->stamp);
        spec->stamp = g_strdup(host.release);
        return TRUE;
    }

    g_autoptr(CacheEntry) built = spec_check_name(text, NULL) ? cache_entry_read(text) : NULL;
    spec->kind = SPEC_BUILT;
    if (built || !g_str_equal(text, "default"))
        return built || parse_path(spec, text, error);
    g_free(spec->key);
    spec->key = kernel_default_spec();
    return parse(spec, spec->key, error);
}

KernelSpec *spec_parse(const char *text, GError **error)
{
    g_autoptr(KernelSpec) spec = g_new0(KernelSpec, 1);

    spec->key = g_strdup(text);
    spec->stamp = g_strdup("");
    return parse(spec, text, error) ? g_steal_pointer(&spec) : NULL;
}

void spec_free(KernelSpec *spec)
{
    g_free(spec->key);
    g_free(spec->stamp);
    g_free(spec->name);
    g_strfreev(spec->files);
    g_clear_error(&spec->no_image);
    g_free(spec);
}
