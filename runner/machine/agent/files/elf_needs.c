#include "runner/machine/agent/files/elf_needs.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* Goes by the program headers, as the loader does: a file need have no sections. */
static gboolean find_segment(Elf *elf, guint type, const GElf_Addr *holding, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type &&
            (!holding || *holding - segment->p_vaddr < segment->p_filesz))
            return TRUE;
    return FALSE;
}

static char *read_string(Elf *elf, guint64 offset)
{
    size_t size = 0;
    const char *file = elf_rawfile(elf, &size);
    return file && offset < size ? g_strndup(file + offset, strnlen(file + offset, size - offset))
                                 : g_strdup("");
}

static gboolean find_strings(Elf *elf, Elf_Data *dynamic, guint64 *offset)
{
    GElf_Dyn entry;
    GElf_Phdr segment;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_STRTAB && find_segment(elf, PT_LOAD, &entry.d_un.d_ptr, &segment)) {
            *offset = segment.p_offset + entry.d_un.d_ptr - segment.p_vaddr;
            return TRUE;
        }
    }
    return FALSE;
}

static void read_dynamic(Elf *elf, ElfNeeds *needs)
{
    GElf_Phdr segment;
    if (!find_segment(elf, PT_DYNAMIC, NULL, &segment))
        return;
    Elf_Data *dynamic =
        elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_DYN);
    guint64 strings;
    if (!dynamic || !find_strings(elf, dynamic, &strings))
        return;

    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_NEEDED)
            g_ptr_array_add(needs->libraries, read_string(elf, strings + entry.d_un.d_val));
        else if (entry.d_tag == DT_RPATH && !needs->rpath)
            needs->rpath = read_string(elf, strings + entry.d_un.d_val);
        else if (entry.d_tag == DT_RUNPATH && !needs->runpath)
            needs->runpath = read_string(elf, strings + entry.d_un.d_val);
    }
}

ElfNeeds *elf_needs_read(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    ElfNeeds *needs = NULL;
    GElf_Ehdr header;
    if (elf && gelf_getehdr(elf, &header)) {
        needs = g_new0(ElfNeeds, 1);
        needs->machine = header.e_machine;
        needs->class = header.e_ident[EI_CLASS];
        needs->libraries = g_ptr_array_new_with_free_func(g_free);
        GElf_Phdr segment;
        if (find_segment(elf, PT_INTERP, NULL, &segment))
            needs->loader = read_string(elf, segment.p_offset);
        read_dynamic(elf, needs);
    }
    elf_end(elf);
    close(fd);
    return needs;
}

void elf_needs_free(ElfNeeds *needs)
{
    if (!needs)
        return;
    g_free(needs->loader);
    g_ptr_array_unref(needs->libraries);
    g_free(needs->rpath);
    g_free(needs->runpath);
    g_free(needs);
}
