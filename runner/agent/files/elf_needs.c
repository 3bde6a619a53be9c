#include "runner/agent/files/elf_needs.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#define MAX_CONF_DEPTH 8
#define LOADER_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib"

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

void elf_add_folders(GPtrArray *folders, const char *list, const char *origin)
{
    g_auto(GStrv) items = g_strsplit(list ? list : "", ":", -1);
    for (char **item = items; *item; item++) {
        GString *folder = g_string_new(*item);
        g_string_replace(folder, "${ORIGIN}", origin, 0);
        g_string_replace(folder, "$ORIGIN", origin, 0);
        if (!g_path_is_absolute(folder->str)) {
            g_autofree char *cwd = g_get_current_dir();
            g_string_prepend(g_string_prepend_c(folder, '/'), cwd);
        }
        g_ptr_array_add(folders, g_string_free(folder, FALSE));
    }
}

static void read_conf(GPtrArray *folders, const char *path, int depth);

static void read_included(GPtrArray *folders, const char *from, const char *pattern, int depth)
{
    g_autofree char *base = g_path_get_dirname(from);
    g_autofree char *absolute = g_canonicalize_filename(pattern, base);
    glob_t matches = {0};
    if (glob(absolute, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            read_conf(folders, matches.gl_pathv[i], depth + 1);
    globfree(&matches);
}

static void read_conf(GPtrArray *folders, const char *path, int depth)
{
    g_autofree char *text = NULL;
    if (depth > MAX_CONF_DEPTH || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_strstrip(*line);
        if (g_str_has_prefix(*line, "include"))
            read_included(folders, path, g_strchug(*line + strlen("include")), depth);
        else if (g_path_is_absolute(*line))
            g_ptr_array_add(folders, g_strdup(*line));
    }
}

void elf_add_system_folders(GPtrArray *folders, const char *conf_path)
{
    read_conf(folders, conf_path, 0);
    elf_add_folders(folders, LOADER_FOLDERS, "");
}

char *elf_find_library(const GPtrArray *folders, const char *name, const ElfNeeds *user)
{
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
        g_autoptr(ElfNeeds) library = elf_needs_read(path);
        if (library && library->machine == user->machine && library->class == user->class)
            return g_steal_pointer(&path);
    }
    return NULL;
}
