/* A stand-in for the vmlinux inside a bzImage. The kernel's own decompressor unpacks it at once,
 * and places and relocates it as it would the kernel, so KASLR, its arguments and the choice of
 * paging stay the kernel's. The stand-in then has QEMU copy the real kernel over it, and repeats
 * the relocation for that. */
#include "host/arch/x86_64/x86_64.h"

#include <elf.h>

#ifdef __x86_64__

#define MAX_SEGMENTS 8
#define HUGE_PAGE_BYTES (2 << 20)
#define PAGE_BYTES 4096
#define JUMP_OPCODE 0xe9

/* Of QEMU's fw_cfg device. */
enum { DMA_READ = 2, DMA_SKIP = 4 };

typedef struct {
    guint32 control_be, size_be;
    guint64 place; /* from the kernel's start; the code makes it an address */
} Transfer;

/* Follows the code, which knows its offsets. */
typedef struct {
    guint64 code_place, relocations_end, entry_place; /* from the kernel's start */
    guint64 link_address;                             /* of that start */
    guint64 has_inverse_list;
    char file_name[56];
    Transfer transfers[2 * (MAX_SEGMENTS + 1) + 1]; /* end with zeros */
} Plan;

/* At the kernel's start, where an old decompressor jumps whatever the entry point. */
typedef struct __attribute__((packed)) {
    guint8 jump;
    guint32 distance;
    guint32 kaslr_offset; /* the decompressor adds it */
} Head;

extern const guint8 x86_64_loader_code[], x86_64_loader_plan[];

/* %rbx is the plan, %rbp the kernel's start, %r14 the KASLR offset and %r15 the boot parameters. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "x86_64_loader_code:\n"
        "    mov %rsi, %r15\n"
        "    lea x86_64_loader_plan(%rip), %rbx\n"
        "    lea x86_64_loader_code(%rip), %rbp\n"
        "    sub (%rbx), %rbp\n"
        "    mov 5(%rbp), %r14d\n"
        /* Find the file in fw_cfg's directory, and select it. */
        "    sub $64, %rsp\n"
        "    mov $0x510, %dx\n"
        "    mov $0x19, %ax\n"
        "    out %ax, %dx\n"
        "    inc %edx\n"
        "    mov %rsp, %rdi\n"
        "    mov $4, %ecx\n"
        "    rep insb\n"
        "1:  mov %rsp, %rdi\n"
        "    mov $64, %ecx\n"
        "    rep insb\n"
        "    lea 8(%rsp), %rdi\n"
        "    cmpb $0, (%rdi)\n"
        "    je 9f\n"
        "    lea 40(%rbx), %rsi\n"
        "    mov $56, %ecx\n"
        "    repe cmpsb\n"
        "    jne 1b\n"
        "    mov 4(%rsp), %ax\n"
        "    xchg %al, %ah\n"
        "    dec %edx\n"
        "    out %ax, %dx\n"
        "    add $64, %rsp\n"
        /* Make the transfers. QEMU clears the control word of one that has worked. */
        "    lea 96(%rbx), %rsi\n"
        "2:  mov 8(%rsi), %rax\n"
        "    add %rbp, %rax\n"
        "    bswap %rax\n"
        "    mov %rax, 8(%rsi)\n"
        "    mov %rsi, %rax\n"
        "    bswap %rax\n"
        "    mov $0x514, %dx\n"
        "    out %eax, %dx\n"
        "    shr $32, %rax\n"
        "    mov $0x518, %dx\n"
        "    out %eax, %dx\n"
        "    cmpl $0, (%rsi)\n"
        "    jne 9f\n"
        "    add $16, %rsi\n"
        "    cmpl $0, (%rsi)\n"
        "    jne 2b\n"
        /* The lists are read backwards, each up to a zero: 32-bit, inverse and 64-bit. */
        "    mov 8(%rbx), %rsi\n"
        "    add %rbp, %rsi\n"
        "    mov %rbp, %rdi\n"
        "    sub 24(%rbx), %rdi\n"
        ".macro coldread_relocate how, offset\n"
        "3:  sub $4, %rsi\n"
        "    movslq (%rsi), %rax\n"
        "    test %rax, %rax\n"
        "    jz 4f\n"
        "    \\how \\offset, (%rdi,%rax)\n"
        "    jmp 3b\n"
        "4:\n"
        ".endm\n"
        "    coldread_relocate add, %r14d\n"
        "    cmpb $0, 32(%rbx)\n"
        "    je 5f\n"
        "    coldread_relocate sub, %r14d\n"
        "5:  coldread_relocate add, %r14\n"
        "    mov %r15, %rsi\n"
        "    add 16(%rbx), %rbp\n"
        "    jmp *%rbp\n"
        "9:  ud2\n"
        ".balign 16\n"
        "x86_64_loader_plan:\n"
        ".popsection\n");
G_STATIC_ASSERT(offsetof(Plan, file_name) == 40 && offsetof(Plan, transfers) == 96);

/* What the payload of a bzImage unpacks to: an ELF file, and then lists of relocations. */
typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    guint segment_count;
    guint64 loaded_bytes; /* from the start of the first segment, once they are in place */
    guint64 relocations_start, size;
    guint lists;
} Payload;

static gboolean read_segments(GBytes *unpacked, Payload *payload)
{
    const Elf64_Ehdr *header = &payload->header;
    const guint8 *table =
        g_bytes_get_region(unpacked, sizeof(Elf64_Phdr), header->e_phoff, header->e_phnum);
    guint64 file_end = 0;
    for (guint i = 0; table && i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, table + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_DYNAMIC)
            return FALSE;
        if (segment.p_type != PT_LOAD)
            continue;
        if (payload->segment_count == MAX_SEGMENTS)
            return FALSE;
        payload->segments[payload->segment_count++] = segment;
        guint64 place = segment.p_paddr - payload->segments[0].p_paddr;
        if (segment.p_offset < file_end || segment.p_offset > payload->relocations_start ||
            segment.p_filesz > payload->relocations_start - segment.p_offset ||
            place < payload->loaded_bytes || place > payload->size)
            return FALSE;
        file_end = segment.p_offset + segment.p_filesz;
        payload->loaded_bytes = place + segment.p_filesz;
    }
    return payload->segment_count > 0 &&
           header->e_entry - payload->segments[0].p_paddr < payload->loaded_bytes;
}

/* Each list begins with a zero. Linux 6.15 dropped the one of inverse relocations. */
static gboolean count_lists(const guint8 *bytes, Payload *payload)
{
    if ((payload->size - payload->relocations_start) % sizeof(gint32) != 0)
        return FALSE;
    for (guint64 at = payload->relocations_start; at < payload->size; at += sizeof(gint32)) {
        gint32 address;
        memcpy(&address, bytes + at, sizeof address);
        if (address == 0)
            payload->lists++;
        else if (payload->lists == 0 ||
                 (guint64)address - payload->segments[0].p_vaddr >= payload->loaded_bytes)
            return FALSE;
    }
    return payload->lists == 2 || payload->lists == 3;
}

static gboolean read_payload(GBytes *unpacked, Payload *payload)
{
    Elf64_Ehdr *header = &payload->header;
    *payload = (Payload){.size = g_bytes_get_size(unpacked)};
    if (payload->size < sizeof *header || payload->size > G_MAXINT32)
        return FALSE;
    const guint8 *bytes = g_bytes_get_data(unpacked, NULL);
    memcpy(header, bytes, sizeof *header);
    payload->relocations_start = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    return header->e_shoff < payload->size && payload->relocations_start < payload->size &&
           read_segments(unpacked, payload) && count_lists(bytes, payload);
}

static Plan make_plan(const Payload *payload, const char *file_name)
{
    const Elf64_Phdr *first = &payload->segments[0];
    Plan plan = {.code_place = (payload->loaded_bytes / PAGE_BYTES + 1) * PAGE_BYTES,
                 .relocations_end = payload->size,
                 .entry_place = payload->header.e_entry - first->p_paddr,
                 .link_address = first->p_vaddr,
                 .has_inverse_list = payload->lists == 3};
    g_strlcpy(plan.file_name, file_name, sizeof plan.file_name);
    const Elf64_Phdr relocations = {.p_offset = payload->relocations_start,
                                    .p_paddr = first->p_paddr + payload->relocations_start,
                                    .p_filesz = payload->size - payload->relocations_start};
    Transfer *next = plan.transfers;
    guint64 read_bytes = 0;
    for (guint i = 0; i <= payload->segment_count; i++) {
        const Elf64_Phdr *part = i < payload->segment_count ? first + i : &relocations;
        *next++ = (Transfer){.control_be = GUINT32_TO_BE(DMA_SKIP),
                             .size_be = GUINT32_TO_BE(part->p_offset - read_bytes)};
        *next++ = (Transfer){.control_be = GUINT32_TO_BE(DMA_READ),
                             .size_be = GUINT32_TO_BE(part->p_filesz),
                             .place = part->p_paddr - first->p_paddr};
        read_bytes = part->p_offset + part->p_filesz;
    }
    return plan;
}

typedef struct {
    guint64 load_address;
    GArray *segments; /* Elf64_Phdr */
    GByteArray *contents;
} Draft;

static void add_segment(Draft *draft, guint64 place, const void *bytes, gsize size)
{
    Elf64_Phdr segment = {.p_type = PT_LOAD,
                          .p_offset = sizeof(Elf64_Ehdr) + draft->contents->len,
                          .p_paddr = draft->load_address + place,
                          .p_filesz = size,
                          .p_memsz = size,
                          .p_align = HUGE_PAGE_BYTES};
    g_array_append_val(draft->segments, segment);
    g_byte_array_append(draft->contents, bytes, size);
}

GBytes *x86_64_make_loader(GBytes *unpacked, const char *file_name)
{
    Payload payload;
    if (!read_payload(unpacked, &payload))
        return NULL;
    /* The segments move down by the ELF header's padding, which leaves room after them. */
    Plan plan = make_plan(&payload, file_name);
    gsize code_bytes = (guintptr)x86_64_loader_plan - (guintptr)x86_64_loader_code;
    if (plan.code_place < HUGE_PAGE_BYTES ||
        plan.code_place + code_bytes + sizeof plan > payload.relocations_start)
        return NULL;

    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    g_autoptr(GByteArray) contents = g_byte_array_new();
    Draft draft = {
        .load_address = payload.segments[0].p_paddr, .segments = segments, .contents = contents};
    /* The decompressor maps memory when it first touches it, and the kernel needs all of it. */
    for (guint64 place = HUGE_PAGE_BYTES; place < payload.size; place += HUGE_PAGE_BYTES)
        add_segment(&draft, place, "", 1);
    add_segment(&draft, plan.code_place, x86_64_loader_code, code_bytes);
    add_segment(&draft, plan.code_place + code_bytes, &plan, sizeof plan);
    guint32 relocations[] = {0, 0, 0, plan.link_address + offsetof(Head, kaslr_offset)};
    add_segment(&draft, payload.size - sizeof relocations, relocations, sizeof relocations);
    Head head = {.jump = JUMP_OPCODE, .distance = plan.code_place - offsetof(Head, kaslr_offset)};
    add_segment(&draft, 0, &head, sizeof head);

    Elf64_Ehdr header = payload.header;
    header.e_entry = draft.load_address;
    header.e_phoff = sizeof header + contents->len;
    header.e_phnum = segments->len;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    g_byte_array_prepend(contents, (const guint8 *)&header, sizeof header);
    g_byte_array_append(contents, (const guint8 *)segments->data,
                        segments->len * sizeof(Elf64_Phdr));
    return g_byte_array_free_to_bytes(g_steal_pointer(&contents));
}

#else

GBytes *x86_64_make_loader(G_GNUC_UNUSED GBytes *unpacked, G_GNUC_UNUSED const char *file_name)
{
    return NULL;
}

#endif
