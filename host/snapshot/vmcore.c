/* The file is the ELF header, the program headers, the notes, each range of RAM, and a mark. gdb
 * walks no page tables, so each of the kernel's other mappings gets a segment that points into
 * that same RAM. The headers are written here, because libelf has no sparse files. */
#include "host/snapshot/vmcore.h"

#include <elf.h>
#include <string.h>

#include "host/snapshot/dump.h"
#include "host/snapshot/vmcoreinfo.h"

#define MARK "written by coldread\n"

/* crash does not know ELF's way to count more. */
#define MAX_SEGMENTS (PN_XNUM - 1)

/* struct elf_prstatus up to its registers, which is the same for every 64-bit Linux. */
typedef struct {
    guint8 signals[32];
    gint32 pid, ppid, pgrp, sid;
    guint8 times[64];
} StatusHead;

static gboolean is_own_core(GBytes *content)
{
    gsize size;
    const char *bytes = g_bytes_get_data(content, &size);
    return size > sizeof(Elf64_Ehdr) && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
           memcmp(bytes + size - strlen(MARK), MARK, strlen(MARK)) == 0;
}

static void append_padded(GByteArray *out, const void *bytes, guint size)
{
    static const guint8 zeros[4];
    g_byte_array_append(g_byte_array_append(out, bytes, size), zeros, -size % sizeof zeros);
}

static void add_note(GByteArray *notes, const char *owner, guint type, const void *bytes,
                     guint size)
{
    Elf64_Nhdr header = {.n_namesz = strlen(owner) + 1, .n_descsz = size, .n_type = type};
    append_padded(notes, &header, sizeof header);
    append_padded(notes, owner, header.n_namesz);
    append_padded(notes, bytes, size);
}

static GByteArray *make_notes(const Target *target, const GArray *cpus, const char *vmcoreinfo)
{
    GByteArray *notes = g_byte_array_new();
    for (guint i = 0; i < cpus->len; i++) {
        const VmcoreCpu *cpu = &g_array_index(cpus, VmcoreCpu, i);
        const guint64 has_floating_point = 0;
        g_autoptr(GByteArray) status = g_byte_array_new();
        append_padded(status, &(StatusHead){.pid = cpu->thread}, sizeof(StatusHead));
        target->arch->core->put_registers(target, i, cpu->registers, status);
        append_padded(status, &has_floating_point, sizeof has_floating_point);
        add_note(notes, "CORE", NT_PRSTATUS, status->data, status->len);
    }
    add_note(notes, "VMCOREINFO", 0, vmcoreinfo, strlen(vmcoreinfo));
    return notes;
}

/* Adds a segment for each part of @mapping that is RAM, with an offset from the start of RAM in
 * the file. */
static void add_loads(GArray *segments, const Target *target, Mapping mapping)
{
    guint count;
    const MemoryRange *ranges = memory_ranges(target->memory, &count);
    guint64 offset = 0;
    for (const MemoryRange *range = ranges; range < ranges + count; offset += range++->size_bytes) {
        guint64 start = MAX(mapping.phys.value, range->start.value);
        guint64 end =
            MIN(mapping.phys.value + mapping.size_bytes, range->start.value + range->size_bytes);
        Elf64_Phdr segment = {
            .p_type = PT_LOAD,
            .p_flags = PF_R | PF_W | PF_X,
            .p_offset = offset + start - range->start.value,
            .p_vaddr = mapping.virt.value + start - mapping.phys.value,
            .p_paddr = start,
            .p_filesz = end - start,
            .p_memsz = end - start,
        };
        if (start < end)
            g_array_append_val(segments, segment);
    }
}

/* The notes, the direct map, and then the other mappings from the top down: where some must be
 * left out, the kernel's image and its modules stay. */
static GArray *plan_segments(Target *target, guint notes_size, VmcoreFacts *facts)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    Elf64_Phdr notes = {.p_type = PT_NOTE, .p_filesz = notes_size, .p_memsz = notes_size};
    g_array_append_val(segments, notes);
    VirtAddr direct = target->arch->core->direct_map(target);
    add_loads(segments, target, (Mapping){.virt = direct, .size_bytes = G_MAXUINT64});

    g_autoptr(GArray) mappings = target->arch->core->list_mappings(target);
    for (guint i = mappings->len; i-- > 0 && segments->len <= MAX_SEGMENTS;) {
        Mapping mapping = g_array_index(mappings, Mapping, i);
        if (mapping.virt.value - mapping.phys.value != direct.value)
            add_loads(segments, target, mapping);
    }
    facts->lacks_mappings = segments->len > MAX_SEGMENTS;
    return g_array_set_size(segments, MIN(segments->len, MAX_SEGMENTS));
}

/* Returns where RAM begins in the file. */
static guint64 write_headers(FILE *stream, const Target *target, GArray *segments,
                             const GByteArray *notes)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = target->arch->elf_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = segments->len,
    };
    guint64 page = target->paging.page_size;
    guint64 notes_offset = sizeof header + segments->len * sizeof(Elf64_Phdr);
    guint64 ram_offset = (notes_offset + notes->len + page - 1) / page * page;
    for (guint i = 0; i < segments->len; i++)
        g_array_index(segments, Elf64_Phdr, i).p_offset += i ? ram_offset : notes_offset;
    fwrite(&header, sizeof header, 1, stream);
    fwrite(segments->data, sizeof(Elf64_Phdr), segments->len, stream);
    fwrite(notes->data, 1, notes->len, stream);
    return ram_offset;
}

static gboolean write_at(AtomicFile *file, guint64 offset, const void *bytes, size_t size,
                         GError **error)
{
    return (fseeko(file->stream, (off_t)offset, SEEK_SET) == 0 &&
            fwrite(bytes, 1, size, file->stream) == size) ||
           files_fail(error, "write", file->path);
}

/* Pages of zeros are left as holes. */
static gboolean write_range(AtomicFile *file, guint64 offset, const Target *target,
                            const MemoryRange *range, GError **error)
{
    g_autofree guint8 *batch = g_malloc(DUMP_BATCH_BYTES);
    guint64 page = target->paging.page_size;
    for (guint64 done = 0; done < range->size_bytes; done += DUMP_BATCH_BYTES) {
        guint64 size = MIN(DUMP_BATCH_BYTES, range->size_bytes - done);
        if (!dump_read(target, phys(range->start.value + done), batch, size, error))
            return FALSE;
        for (guint64 from = 0, to = 0; from < size; from = to += page) {
            while (to < size && !bytes_are_zero(batch + to, MIN(page, size - to)))
                to += MIN(page, size - to);
            if (to > from && !write_at(file, offset + done + from, batch + from, to - from, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean vmcore_write(const char *path, Target *target, const GArray *cpus, VmcoreFacts *out,
                      GError **error)
{
    g_autofree char *vmcoreinfo = vmcoreinfo_read(target, error);
    g_autoptr(AtomicFile) file =
        vmcoreinfo ? dump_file_new(path, "core", is_own_core, error) : NULL;
    if (!file)
        return FALSE;
    out->kaslr_offset = target->arch->core->kaslr_offset(target);
    g_autoptr(GByteArray) notes = make_notes(target, cpus, vmcoreinfo);
    g_autoptr(GArray) segments = plan_segments(target, notes->len, out);
    guint64 offset = write_headers(file->stream, target, segments, notes);

    guint count;
    const MemoryRange *ranges = memory_ranges(target->memory, &count);
    for (const MemoryRange *range = ranges; range < ranges + count; offset += range++->size_bytes)
        if (!write_range(file, offset, target, range, error))
            return FALSE;
    return write_at(file, offset, MARK, strlen(MARK), error) && atomic_file_commit(file, error);
}
