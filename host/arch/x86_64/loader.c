/* A stand-in for the vmlinux inside a bzImage. The kernel's own decompressor unpacks it at once,
 * and places and relocates it as it would the kernel, so KASLR, its arguments and the choice of
 * paging stay the kernel's. The stand-in then waits for the host to put the real kernel in its
 * place, and repeats the relocation for that. */
#include "host/arch/x86_64/x86_64.h"

#include <elf.h>

#ifdef __x86_64__

#define MAX_SEGMENTS 8
#define HUGE_PAGE_BYTES (2 << 20)
#define PAGE_BYTES 4096
#define JUMP_OPCODE 0xe9

#define KERNEL_MAP 0xffffffff80000000
/* A boot sector's place, which is unused. It is mapped along with the boot parameters. */
#define MAILBOX 0x7c00

/* Follows the code, which knows its offsets. All but its first member come with the kernel. */
typedef struct {
    guint64 code_place, relocations_end, entry_place; /* from the kernel's start */
    guint64 link_address;                             /* of that start */
    guint64 lists;
} Plan;

/* At the kernel's start, where an old decompressor jumps whatever the entry point. */
typedef struct __attribute__((packed)) {
    guint8 jump;
    guint32 distance;
    guint32 kaslr_offset; /* the decompressor adds it */
} Head;

extern const guint8 x86_64_loader_code[], x86_64_loader_plan[];

__asm__(".set coldread_mailbox, " G_STRINGIFY(MAILBOX));
__asm__(".set coldread_waiting, " G_STRINGIFY(LOADER_WAITING));

/* %rbx is the plan, %rbp the kernel's start, %r14 the KASLR offset and %r15 the boot parameters. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "x86_64_loader_code:\n"
        "    mov %rsi, %r15\n"
        "    lea x86_64_loader_plan(%rip), %rbx\n"
        "    lea x86_64_loader_code(%rip), %rbp\n"
        "    sub (%rbx), %rbp\n"
        "    mov 5(%rbp), %r14d\n"
        "    mov %rbp, coldread_mailbox\n"
        "    movabs $coldread_waiting, %rax\n"
        "    mov %rax, coldread_mailbox + 8\n"
        "1:  pause\n"
        "    cmpq $0, coldread_mailbox + 8\n"
        "    jne 1b\n"
        /* QEMU has translated the jump at the start, and has not seen the host replace it. */
        "    mov (%rbp), %rax\n"
        "    mov %rax, (%rbp)\n"
        "    cmpb $0, 32(%rbx)\n"
        "    je 6f\n"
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
        "    cmpb $2, 32(%rbx)\n"
        "    je 5f\n"
        "    coldread_relocate sub, %r14d\n"
        "5:  coldread_relocate add, %r14\n"
        "6:  mov %r15, %rsi\n"
        "    add 16(%rbx), %rbp\n"
        "    jmp *%rbp\n"
        ".balign 16\n"
        "x86_64_loader_plan:\n"
        ".popsection\n");
G_STATIC_ASSERT(offsetof(Plan, lists) == 32 && offsetof(LoaderMailbox, waiting) == 8);

static gsize code_bytes(void)
{
    return (guintptr)x86_64_loader_plan - (guintptr)x86_64_loader_code;
}

/* The segments move down by the ELF header's padding, which leaves room at the end. */
static guint64 code_place(PayloadFacts facts)
{
    return (facts.unpacked_bytes / PAGE_BYTES - 1) * PAGE_BYTES;
}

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

/* Each list begins with a zero. Linux 6.15 dropped the one of inverse relocations, and a kernel
 * without KASLR has none. */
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
    return payload->lists != 1 && payload->lists <= 3;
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
    return header->e_shoff < payload->size && payload->relocations_start <= payload->size &&
           read_segments(unpacked, payload) && count_lists(bytes, payload);
}

static void clear_piece(void *piece)
{
    g_bytes_unref(((LoaderPiece *)piece)->bytes);
}

static void add_piece(GArray *pieces, guint64 place, GBytes *bytes)
{
    LoaderPiece piece = {.place = place, .bytes = bytes};
    g_array_append_val(pieces, piece);
}

static GArray *make_pieces(GBytes *image, GBytes *unpacked)
{
    PayloadFacts facts = x86_64_read_payload_facts(image);
    Payload payload;
    if (!read_payload(unpacked, &payload))
        return NULL;
    const Elf64_Phdr *first = &payload.segments[0];
    guint64 relocation_bytes = payload.size - payload.relocations_start;
    Plan plan = {.code_place = code_place(facts),
                 .relocations_end = code_place(facts),
                 .entry_place = payload.header.e_entry - first->p_paddr,
                 .link_address = KERNEL_MAP + facts.load_address,
                 .lists = payload.lists};
    if (payload.size != facts.unpacked_bytes || first->p_paddr != facts.load_address ||
        first->p_vaddr != plan.link_address ||
        payload.loaded_bytes + relocation_bytes > plan.relocations_end)
        return NULL;

    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(LoaderPiece));
    g_array_set_clear_func(pieces, clear_piece);
    for (const Elf64_Phdr *segment = first; segment < first + payload.segment_count; segment++)
        add_piece(pieces, segment->p_paddr - first->p_paddr,
                  g_bytes_new_from_bytes(unpacked, segment->p_offset, segment->p_filesz));
    add_piece(pieces, plan.relocations_end - relocation_bytes,
              g_bytes_new_from_bytes(unpacked, payload.relocations_start, relocation_bytes));
    add_piece(pieces, plan.code_place + code_bytes(), g_bytes_new(&plan, sizeof plan));
    return pieces;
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

static GBytes *make_stand_in(GBytes *image)
{
    PayloadFacts facts = x86_64_read_payload_facts(image);
    if (facts.unpacked_bytes < 2 * (guint64)HUGE_PAGE_BYTES)
        return NULL;
    Plan plan = {.code_place = code_place(facts)};
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    g_autoptr(GByteArray) contents = g_byte_array_new();
    Draft draft = {.load_address = facts.load_address, .segments = segments, .contents = contents};
    /* The decompressor maps memory when it first touches it, and the kernel needs all of it. */
    for (guint64 place = HUGE_PAGE_BYTES; place < facts.unpacked_bytes; place += HUGE_PAGE_BYTES)
        add_segment(&draft, place, "", 1);
    add_segment(&draft, plan.code_place, x86_64_loader_code, code_bytes());
    add_segment(&draft, plan.code_place + code_bytes(), &plan, sizeof plan);
    guint32 relocations[] = {0, 0, 0,
                             KERNEL_MAP + facts.load_address + offsetof(Head, kaslr_offset)};
    add_segment(&draft, facts.unpacked_bytes - sizeof relocations, relocations, sizeof relocations);
    Head head = {.jump = JUMP_OPCODE, .distance = plan.code_place - offsetof(Head, kaslr_offset)};
    add_segment(&draft, 0, &head, sizeof head);

    Elf64_Ehdr header = {.e_ident = ELFMAG,
                         .e_entry = draft.load_address,
                         .e_phoff = sizeof header + contents->len,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = segments->len};
    g_byte_array_prepend(contents, (const guint8 *)&header, sizeof header);
    g_byte_array_append(contents, (const guint8 *)segments->data,
                        segments->len * sizeof(Elf64_Phdr));
    return g_byte_array_free_to_bytes(g_steal_pointer(&contents));
}

const ArchLoader x86_64_loader = {
    .mailbox = {MAILBOX}, .make_stand_in = make_stand_in, .make_pieces = make_pieces};

#else

const ArchLoader x86_64_loader = {0};

#endif
