/* Turns a kernel spec into a kernel that QEMU can boot. Nothing in kernels/ prints. */
#pragma once

#include "host/kernel/arch.h"

#include <glib.h>

/* In the message of every HOST_ERROR_UNAVAILABLE from kernel_open(), between the spec and why. */
#define KERNEL_UNAVAILABLE_WORDS " is not available: "

/* Told of each slow stage. May be NULL. */
typedef void (*KernelProgress)(const char *line, void *data);

typedef struct KernelInternals KernelInternals;

/* The files in the cache stay for as long as this is open. Use it from one thread at a time. */
typedef struct {
    const Arch *arch;
    char *spec;
    char *release;     /* as `uname -r` prints it */
    char *sha256;      /* of the image */
    char *image_path;  /* what QEMU boots: a copy in the cache, which a rebuild leaves alone */
    char *btf_path;    /* raw BTF */
    char *elf_path;    /* vmlinux with symbols, for gdb; or NULL */
    char *state_dir;   /* a cache folder for whatever else follows from the image alone */
    char *config_path; /* or NULL */
    char *modules_dir; /* a folder with the modules somewhere below it; or NULL */
    char *origin;      /* the package, file or source that it came from */
    GBytes *unpacked;  /* the vmlinux in the image, if opening it took that; or NULL */
    KernelInternals *internals;
} Kernel;

/* @spec is a path (bzImage, vmlinux, build tree, .deb, .rpm), "host", "apt:PACKAGE",
 * "debian:SERIES", "default" or the name of a built kernel. A cached kernel takes no network,
 * hashing or unpacking. Any number of processes may open the same one at once. */
Kernel *kernel_open(const char *spec, KernelProgress progress, void *data, GError **error);

/* Like kernel_open(), but first asks apt whether it has a newer package than the cached one. */
Kernel *kernel_update(const char *spec, KernelProgress progress, void *data, GError **error);

void kernel_free(Kernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kernel, kernel_free)

/* "debian:6.18"; "debian:latest" once the mirror has dropped that; "host" with no Debian mirror.
 * Until it has been cached or seen to be gone, this asks the mirror. Free it with g_free(). */
char *kernel_default_spec(void);

/* $XDG_CACHE_HOME/coldread. Free it with g_free(). */
char *kernel_cache_root(void);

/* "y", "m", "n" or other text, unquoted; NULL when the kernel's config is unknown. @option may
 * leave out "CONFIG_". */
const char *kernel_config_value(const Kernel *kernel, const char *option);

/* The text for the guest's /boot/config-RELEASE. Where the config is unknown, it has the few
 * options that the kernel's BTF and its tick rate @hz (or 0) prove. */
GBytes *kernel_config_text(const Kernel *kernel, guint hz, GError **error);

typedef struct {
    char *name;
    GBytes *contents; /* decompressed */
    gboolean is_own;  /* the user gave its path */
} KernelModule;

/* The KernelModules to load for @names, dependencies first; built-in ones are left out. Unless
 * @required, a name that is not found is passed over. An absolute path names a file of the user's
 * own. The array frees its members. */
GPtrArray *kernel_load_modules(const Kernel *kernel, const char *const *names, gboolean required,
                               GError **error);

/* Text that changes whenever kernel_load_modules() would give other contents for @names. Free it
 * with g_free(). */
char *kernel_modules_stamp(const Kernel *kernel, const char *const *names);

/* @feature is one of kernel_feature_names(), "CONFIG_X", which must be set, or "CONFIG_X=VALUE". If
 * it is missing, @why_not (which may be NULL) gets a reason to free with g_free(). */
gboolean kernel_has_feature(const Kernel *kernel, const char *feature, char **why_not);

/* NULL-terminated. */
const char *const *kernel_feature_names(void);
