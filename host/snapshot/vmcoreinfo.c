#include "host/snapshot/vmcoreinfo.h"

#include <elf.h>
#include <string.h>

#include "host/kernel/reader.h"

#define MAX_TEXT_BYTES 65536
#define MAX_NOTES 64
#define BUILD_ID_BYTES 20

static char *read_own(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    VirtAddr data = virt(reader_u64(&reader, reader_symbol(&reader, "vmcoreinfo_data")));
    guint64 size = reader_u64(&reader, reader_symbol(&reader, "vmcoreinfo_size"));
    g_autofree char *text = reader_string(&reader, data, MIN(size, MAX_TEXT_BYTES));
    return text && g_str_has_prefix(text, "OSRELEASE=") ? g_steal_pointer(&text) : NULL;
}

/* With it, drgn refuses the vmlinux of another build. */
static void add_build_id(Target *target, GString *text)
{
    g_auto(Reader) reader = {.target = target};
    VirtAddr at = reader_symbol(&reader, "__start_notes");
    VirtAddr end = reader_symbol(&reader, "__stop_notes");
    for (guint i = 0; i < MAX_NOTES && at.value < end.value; i++) {
        struct {
            Elf64_Nhdr header;
            char owner[sizeof ELF_NOTE_GNU];
            guint8 id[BUILD_ID_BYTES];
        } note;
        if (!reader_bytes(&reader, at, &note, sizeof note))
            return;
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_descsz == sizeof note.id &&
            memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) == 0) {
            g_string_append(text, "BUILD-ID=");
            for (guint n = 0; n < sizeof note.id; n++)
                g_string_append_printf(text, "%02x", note.id[n]);
            g_string_append_c(text, '\n');
            return;
        }
        at = virt_add(at, sizeof note.header + ((note.header.n_namesz + 3) & ~3u) +
                              ((note.header.n_descsz + 3) & ~3u));
    }
}

static void add_symbol(GString *text, const char *name, VirtAddr addr)
{
    g_string_append_printf(text, "SYMBOL(%s)=%" G_GINT64_MODIFIER "x\n", name, addr.value);
}

static char *make_up(Target *target, GError **error)
{
    g_auto(Reader) reader = {.target = target};
    VirtAddr uts = reader_symbol(&reader, "init_uts_ns");
    VirtAddr text_start = reader_symbol(&reader, "_stext");
    VirtAddr page_table = reader_symbol(&reader, target->arch->page_table_symbol);
    g_autofree char *release =
        reader_chars(&reader, uts, types_field(target->types, "uts_namespace", "name.release"));
    if (!reader_check(&reader, error)) {
        g_prefix_error(error, "the kernel has no VMCOREINFO, and none can be made for it: ");
        return NULL;
    }
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "OSRELEASE=%s\n", g_strdelimit(release, "\n", ' '));
    add_build_id(target, text);
    g_string_append_printf(text, "PAGESIZE=%" G_GUINT64_FORMAT "\n", target->paging.page_size);
    add_symbol(text, "init_uts_ns", uts);
    g_string_append_printf(text, "OFFSET(uts_namespace.name)=%u\n",
                           types_field(target->types, "uts_namespace", "name").offset);
    add_symbol(text, "swapper_pg_dir", page_table);
    add_symbol(text, "_stext", text_start);
    add_symbol(text, target->arch->page_table_symbol, page_table);
    target->arch->core->describe(target, text);
    g_string_append_printf(text, "KERNELOFFSET=%" G_GINT64_MODIFIER "x\n",
                           target->arch->core->kaslr_offset(target));
    return g_string_free(text, FALSE);
}

char *vmcoreinfo_read(Target *target, GError **error)
{
    char *own = read_own(target);
    return own ? own : make_up(target, error);
}
