/* What an ELF file asks of the dynamic loader, and where the host's loader would look for it. */
#pragma once

#include <glib.h>

typedef struct {
    guint machine, class;
    char *loader;          /* NULL for a static program, and for most libraries */
    GPtrArray *libraries;  /* names */
    char *rpath, *runpath; /* or NULL */
} ElfNeeds;

/* NULL if @path cannot be read or is not ELF. */
ElfNeeds *elf_needs_read(const char *path);
void elf_needs_free(ElfNeeds *needs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfNeeds, elf_needs_free)

/* Adds the folders of a colon-separated @list, which may be NULL, with $ORIGIN filled in. */
void elf_add_folders(GPtrArray *folders, const char *list, const char *origin);

/* Adds those of @conf_path, an ld.so.conf, and then the loader's own. */
void elf_add_system_folders(GPtrArray *folders, const char *conf_path);

/* The first library called @name in @folders that suits @user, or NULL. Free it with g_free(). */
char *elf_find_library(const GPtrArray *folders, const char *name, const ElfNeeds *user);
