#include "host/arch/x86_64/x86_64.h"

#include <elf.h>

/* Offsets in a bzImage, from the boot protocol. */
enum {
    BOOT_SETUP_SECTORS = 0x1f1,
    BOOT_MAGIC = 0x202,
    BOOT_PAYLOAD_OFFSET = 0x248,
    BOOT_PAYLOAD_LENGTH = 0x24c,
    BOOT_PREFERRED_ADDRESS = 0x258,
    BOOT_HEADER_END = 0x260,
    BOOT_SECTOR_BYTES = 512,
};

#define XEN_NOTE_PVH_ENTRY 18

static guint32 read_le32(const guint8 *data)
{
    guint32 value;
    memcpy(&value, data, sizeof value);
    return GUINT32_FROM_LE(value);
}

static gboolean find_payload(GBytes *file, gsize *offset, gsize *size)
{
    const guint8 *header = g_bytes_get_region(file, 1, 0, BOOT_HEADER_END);
    if (!header)
        return FALSE;
    gsize sectors = header[BOOT_SETUP_SECTORS] ? header[BOOT_SETUP_SECTORS] : 4;
    *offset = (sectors + 1) * BOOT_SECTOR_BYTES + read_le32(header + BOOT_PAYLOAD_OFFSET);
    *size = read_le32(header + BOOT_PAYLOAD_LENGTH);
    const void *payload = g_bytes_get_region(file, 1, *offset, *size);
    if (!payload || *size <= sizeof(guint32))
        return FALSE;
    /* The build appends the unpacked size, except to gzip, which ends with it anyway. */
    if (memcmp(payload, "\x1f\x8b", 2) != 0)
        *size -= sizeof(guint32);
    return TRUE;
}

PayloadFacts x86_64_read_payload_facts(GBytes *file)
{
    gsize offset, size;
    if (!find_payload(file, &offset, &size))
        return (PayloadFacts){0};
    const guint8 *bytes = g_bytes_get_data(file, NULL);
    gsize end = offset + read_le32(bytes + BOOT_PAYLOAD_LENGTH);
    return (PayloadFacts){.load_address = read_le32(bytes + BOOT_PREFERRED_ADDRESS),
                          .unpacked_bytes = read_le32(bytes + end - sizeof(guint32))};
}

static const ArchImage bzimage = {
    .source_folder = "arch/x86",
    .name = "bzImage",
    .magic = "HdrS",
    .magic_offset = BOOT_MAGIC,
    .find_payload = find_payload,
    .loader = &x86_64_loader,
    .entry_note_owner = "Xen",
    .entry_note_type = XEN_NOTE_PVH_ENTRY,
    .entry_note_option = "CONFIG_PVH",
};

const Arch arch_x86_64 = {
    .name = "x86-64",
    .uname = "x86_64",
    .debian_name = "amd64",
    .elf_machine = EM_X86_64,
    .unique_symbol = "init_top_pgt",
    /* Not a vCPU's CR3: with page-table isolation that may be a user table, without the kernel. */
    .page_table_symbol = "init_top_pgt",
    .oops_place = "RIP: ",
    .probe_paging = x86_64_probe_paging,
    .unwinder_new = x86_64_unwinder_new,
    .image = &bzimage,
    .abi = &x86_64_abi,
    .core = &x86_64_core,
    .qemu = &x86_64_qemu,
    .kvm = &x86_64_kvm,
};
