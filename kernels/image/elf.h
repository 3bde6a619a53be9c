/* The little that is needed from the ELF files of kernels and modules. */
#pragma once

#include <gelf.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* NULL if @bytes, which must outlive the result, are not ELF. */
Elf *elf_file_open(GBytes *bytes);

/* The section of @bytes called @name, or NULL. */
GBytes *elf_file_section(GBytes *bytes, const char *name);

/* The contents of a note that a program header points to, or NULL. */
GBytes *elf_file_note(GBytes *bytes, const char *owner, guint type);

/* The GNU build ID in hexadecimal, or NULL. */
char *elf_file_build_id(GBytes *bytes);
