#include "kernels/image/elf.h"

Elf *elf_file_open(GBytes *bytes)
{
    gsize size = 0;
    const void *data = g_bytes_get_data(bytes, &size);

    if (size < sizeof(Elf64_Ehdr) || memcmp(data, ELFMAG, SELFMAG) != 0)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_memory((char *)data, size);
}

GBytes *elf_file_section(GBytes *bytes, const char *name)
{
    g_autoptr(Elf) elf = elf_file_open(bytes);
    gsize size = g_bytes_get_size(bytes);
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS && header.sh_size > 0 &&
            header.sh_offset <= size && header.sh_size <= size - header.sh_offset &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return g_bytes_new_from_bytes(bytes, header.sh_offset, header.sh_size);
    }
    return NULL;
}

GBytes *elf_file_note(GBytes *bytes, const char *owner, guint type)
{
    g_autoptr(Elf) elf = elf_file_open(bytes);
    GElf_Phdr segment;

    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE)
            continue;
        Elf_Data *notes = elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        size_t name, contents;
        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &contents));)
            if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
                memcmp((char *)notes->d_buf + name, owner, note.n_namesz) == 0)
                return g_bytes_new((char *)notes->d_buf + contents, note.n_descsz);
    }
    return NULL;
}

char *elf_file_build_id(GBytes *bytes)
{
    g_autoptr(GBytes) id = elf_file_note(bytes, "GNU", NT_GNU_BUILD_ID);
    if (!id)
        return NULL;

    gsize size = 0;
    const guint8 *data = g_bytes_get_data(id, &size);
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", data[i]);
    return g_string_free(text, FALSE);
}
