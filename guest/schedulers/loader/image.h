/* A private copy of a BPF object's file, to be changed before libbpf opens it. These functions
 * print their own errors. */
#pragma once

#include <bpf/btf.h>
#include <gelf.h>
#include <linux/bpf.h>
#include <stdbool.h>

typedef struct {
    int fd;
    Elf *elf;
    Elf_Scn *symbols;
    struct btf *btf; /* image_write() puts it back */
} Image;

/* Call image_close() whatever this returns. */
bool image_open(Image *image, const char *path);
void image_close(Image *image);

/* The file as it is now. Free it with free(). */
char *image_write(Image *image, size_t *size);

/* The contents of the section @name, or NULL. */
Elf_Data *image_section(const Image *image, const char *name);

/* Makes a section longer, with zeros. */
void image_grow(Elf_Data *section, size_t size);

/* Symbol number @index, or the one called @name; or NULL. */
Elf64_Sym *image_symbol_at(const Image *image, size_t index);
Elf64_Sym *image_symbol(const Image *image, const char *name);

const char *image_symbol_name(const Image *image, const Elf64_Sym *symbol);
void image_rename_symbol(Image *image, Elf64_Sym *symbol, const char *name);

/* The section that defines @symbol, or NULL. */
Elf_Data *image_symbol_section(const Image *image, const Elf64_Sym *symbol);

/* The @size bytes at which @symbol begins; NULL if its section does not have them. */
char *image_symbol_bytes(const Image *image, const Elf64_Sym *symbol, size_t size);

/* A place that refers to a symbol. */
typedef struct {
    char *bytes;
    struct bpf_insn *insn; /* the same, if it is a call or a whole 64-bit load; or NULL */
    const Elf64_Sym *symbol;
} Reference;

/* Offers @settle each reference of the code and the data. Those for which it returns true are taken
 * out, so that libbpf never sees them. */
void image_settle(Image *image, bool (*settle)(const Reference *reference, void *data), void *data);

/* BTF, of an image or of the kernel. */

static inline const char *name_of(const struct btf *btf, const struct btf_type *type)
{
    return btf__name_by_offset(btf, type->name_off);
}

/* The type @id without typedefs and qualifiers; for a variable, its type. Void if it is damaged. */
const struct btf_type *type_of(const struct btf *btf, __u32 id);

/* The type of this @name and @kind, or NULL. */
struct btf_type *type_called(const struct btf *btf, const char *name, int kind);

/* The member @name of a struct, or NULL. */
struct btf_member *member_called(const struct btf *btf, const struct btf_type *type,
                                 const char *name);
