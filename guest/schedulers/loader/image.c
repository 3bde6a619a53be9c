#include "guest/schedulers/loader/image.h"
#include "guest/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define COPY_BYTES (16 << 20)

static int copy_file(const char *path)
{
    int from = open(path, O_RDONLY | O_CLOEXEC), to = memfd_create("object", MFD_CLOEXEC);
    ssize_t copied = from >= 0 && to >= 0 ? 1 : -1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, COPY_BYTES);
    fd_close(&from);
    if (copied < 0) {
        fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
        fd_close(&to);
    }
    return to;
}

bool image_open(Image *image, const char *path)
{
    *image = (Image){.fd = copy_file(path)};
    if (image->fd < 0)
        return false;
    elf_version(EV_CURRENT);
    image->elf = elf_begin(image->fd, ELF_C_RDWR, NULL);
    bool whole = elf64_getehdr(image->elf) != NULL;
    /* Sections move when one grows, so all are read before any is written. */
    for (Elf_Scn *section = NULL; whole && (section = elf_nextscn(image->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        whole = header && elf_getdata(section, NULL);
        if (whole && header->sh_type == SHT_SYMTAB)
            image->symbols = section;
    }
    const Elf_Data *types = whole && image->symbols ? image_section(image, ".BTF") : NULL;
    image->btf = types && types->d_buf ? btf__new(types->d_buf, types->d_size) : NULL;
    if (!image->btf)
        fprintf(stderr, "cannot open %s as a BPF object: its sections or its BTF are damaged\n",
                path);
    return image->btf != NULL;
}

void image_close(Image *image)
{
    btf__free(image->btf);
    elf_end(image->elf);
    fd_close(&image->fd);
}

char *image_write(Image *image, size_t *size)
{
    Elf_Data *types = image_section(image, ".BTF");
    __u32 types_size = 0;
    types->d_buf = (void *)btf__raw_data(image->btf, &types_size);
    types->d_size = types_size;
    elf_flagelf(image->elf, ELF_C_SET, ELF_F_DIRTY | ELF_F_PERMISSIVE);
    off_t written = elf_update(image->elf, ELF_C_WRITE);
    char *bytes = written > 0 ? allocate(written, 1) : NULL;
    *size = written;
    if (bytes && pread(image->fd, bytes, written, 0) == written)
        return bytes;
    fprintf(stderr, "cannot adapt the object: %s\n", bytes ? strerror(errno) : elf_errmsg(-1));
    free(bytes);
    return NULL;
}

Elf_Data *image_section(const Image *image, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const char *own = elf_strptr(image->elf, names, elf64_getshdr(section)->sh_name);
        if (own && strcmp(own, name) == 0)
            return elf_getdata(section, NULL);
    }
    return NULL;
}

/* libelf frees only its own buffers. These few stay until the loader exits. */
void image_grow(Elf_Data *section, size_t size)
{
    if (size <= section->d_size)
        return;
    if (section->d_buf)
        section->d_buf = memcpy(allocate(size, 1), section->d_buf, section->d_size);
    section->d_size = size;
}

Elf64_Sym *image_symbol_at(const Image *image, size_t index)
{
    const Elf_Data *table = elf_getdata(image->symbols, NULL);
    return index < table->d_size / sizeof(Elf64_Sym) ? (Elf64_Sym *)table->d_buf + index : NULL;
}

Elf64_Sym *image_symbol(const Image *image, const char *name)
{
    Elf64_Sym *symbol;
    for (size_t i = 1; (symbol = image_symbol_at(image, i)); i++)
        if (strcmp(image_symbol_name(image, symbol), name) == 0)
            break;
    return symbol;
}

static Elf_Data *symbol_names(const Image *image)
{
    return elf_getdata(elf_getscn(image->elf, elf64_getshdr(image->symbols)->sh_link), NULL);
}

const char *image_symbol_name(const Image *image, const Elf64_Sym *symbol)
{
    const Elf_Data *names = symbol_names(image);
    const char *text = names ? names->d_buf : NULL;
    bool inside = text && symbol->st_name < names->d_size && !text[names->d_size - 1];
    return inside ? text + symbol->st_name : "";
}

void image_rename_symbol(Image *image, Elf64_Sym *symbol, const char *name)
{
    Elf_Data *names = symbol_names(image);
    symbol->st_name = names->d_size;
    image_grow(names, names->d_size + strlen(name) + 1);
    memcpy((char *)names->d_buf + symbol->st_name, name, strlen(name) + 1);
}

Elf_Data *image_symbol_section(const Image *image, const Elf64_Sym *symbol)
{
    return symbol && symbol->st_shndx != SHN_UNDEF
               ? elf_getdata(elf_getscn(image->elf, symbol->st_shndx), NULL)
               : NULL;
}

static char *bytes_at(const Elf_Data *section, size_t offset, size_t size)
{
    bool inside =
        section && section->d_buf && offset <= section->d_size && size <= section->d_size - offset;
    return inside ? (char *)section->d_buf + offset : NULL;
}

char *image_symbol_bytes(const Image *image, const Elf64_Sym *symbol, size_t size)
{
    return symbol ? bytes_at(image_symbol_section(image, symbol), symbol->st_value, size) : NULL;
}

static struct bpf_insn *instruction_at(const Elf_Data *code, size_t offset)
{
    struct bpf_insn *insn = (struct bpf_insn *)bytes_at(code, offset, sizeof *insn);
    if (!insn || insn->code == (BPF_JMP | BPF_CALL))
        return insn;
    bool is_load = insn->code == (BPF_LD | BPF_IMM | BPF_DW);
    return is_load && bytes_at(code, offset, 2 * sizeof *insn) ? insn : NULL;
}

void image_settle(Image *image, bool (*settle)(const Reference *reference, void *data), void *data)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        Elf_Scn *target =
            header->sh_type == SHT_REL ? elf_getscn(image->elf, header->sh_info) : NULL;
        Elf64_Xword flags = target ? elf64_getshdr(target)->sh_flags : 0;
        if (!(flags & SHF_ALLOC))
            continue;
        Elf_Data *table = elf_getdata(section, NULL), *contents = elf_getdata(target, NULL);
        Elf64_Rel *entries = table->d_buf;
        size_t kept = 0;
        for (size_t i = 0; i < table->d_size / sizeof *entries; i++) {
            size_t offset = entries[i].r_offset;
            Reference reference = {
                .bytes = bytes_at(contents, offset, sizeof(__u64)),
                .insn = flags & SHF_EXECINSTR ? instruction_at(contents, offset) : NULL,
                .symbol = image_symbol_at(image, ELF64_R_SYM(entries[i].r_info)),
            };
            if (!reference.bytes || !reference.symbol || !settle(&reference, data))
                entries[kept++] = entries[i];
        }
        table->d_size = kept * sizeof *entries;
    }
}

const struct btf_type *type_of(const struct btf *btf, __u32 id)
{
    int resolved = btf__resolve_type(btf, id);
    return btf__type_by_id(btf, resolved > 0 ? resolved : 0);
}

struct btf_type *type_called(const struct btf *btf, const char *name, int kind)
{
    int id = btf__find_by_name_kind(btf, name, kind);
    return id > 0 ? (struct btf_type *)btf__type_by_id(btf, id) : NULL;
}

struct btf_member *member_called(const struct btf *btf, const struct btf_type *type,
                                 const char *name)
{
    for (unsigned i = 0; btf_is_struct(type) && i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name) == 0)
            return &btf_members(type)[i];
    return NULL;
}
