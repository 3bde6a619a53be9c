/* What an ELF file asks of the dynamic loader. */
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
