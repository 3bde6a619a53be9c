/* A kernel's modules, for a caller that asks about them more than once. */
#pragma once

#include "kernels/kernel.h"

typedef struct ModuleSet ModuleSet;

/* Borrows @kernel. Lists the modules' files, and reads none of them. */
ModuleSet *module_set_new(const Kernel *kernel);
void module_set_free(ModuleSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleSet, module_set_free)

/* The paths of the kernel's modules, in order of name. */
GStrv module_set_list_files(const ModuleSet *set);

/* As kernel_load_modules(). A file that is given by its path is known by its name from then on. */
GPtrArray *module_set_read(ModuleSet *set, const char *const *names, gboolean required,
                           GError **error);

/* The modules that modprobe would take @name for: the one of that name, or else all that have it as
 * an alias. If there is none, the result is the name itself, for module_set_read() to judge. */
GStrv module_set_match(ModuleSet *set, const char *name);

/* A node in /dev that has to exist before its module is loaded, since opening it asks for that. */
typedef struct {
    char path[64];
    guint major, minor;
} ModuleDevice;

/* The ModuleDevice items of @kernel. The first call for a kernel reads every module, which takes
 * seconds, and caches the aliases for module_set_match() too. */
GArray *module_list_devices(const Kernel *kernel);

/* Fails with HOST_ERROR_INVALID unless @path is a module, which may be compressed. */
G_GNUC_WARN_UNUSED_RESULT gboolean module_check_file(const char *path, GError **error);
