#include "host/arch/x86_64/x86_64.h"

#include "host/kernel/reader.h"

/* From the kernel's Documentation/arch/x86/x86_64/mm.rst. */
#define KERNEL_MAP G_GUINT64_CONSTANT(0xffffffff80000000)
#define DIRECT_MAP_4_LEVELS G_GUINT64_CONSTANT(0xffff888000000000)
#define DIRECT_MAP_5_LEVELS G_GUINT64_CONSTANT(0xff11000000000000)

/* Of hdr.pref_address in boot_params, from the boot protocol. */
#define BOOT_PREFERRED_ADDRESS 0x258

enum { KERNEL_CS = 0x10, KERNEL_SS = 0x18, USER_CS = 0x33, USER_SS = 0x2b };

/* Only a kernel that can move its direct map has a variable for it. */
static VirtAddr direct_map(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    guint64 base = reader_u64(&reader, reader_symbol(&reader, "page_offset_base"));
    return virt(base                         ? base
                : target->paging.levels == 5 ? DIRECT_MAP_5_LEVELS
                                             : DIRECT_MAP_4_LEVELS);
}

/* A bzImage's header has the address that it was linked for. A kernel that was started from its
 * vmlinux has no such header, and has not moved. */
static guint64 kaslr_offset(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    guint64 linked = reader_u64(
        &reader, virt_add(reader_symbol(&reader, "boot_params"), BOOT_PREFERRED_ADDRESS));
    return linked ? target->facts.text.value - KERNEL_MAP - linked : 0;
}

static void describe(Target *target, GString *vmcoreinfo)
{
    guint64 phys_base = target->facts.text_phys.value - (target->facts.text.value - KERNEL_MAP);
    g_string_append_printf(vmcoreinfo,
                           "NUMBER(phys_base)=%" G_GINT64_FORMAT "\n"
                           "NUMBER(pgtable_l5_enabled)=%d\n",
                           (gint64)phys_base, target->paging.levels == 5);
}

/* The segment registers are not saved, but Linux fixes them for each mode. */
static guint64 register_value(const Target *target, guint cpu, const CpuRegisters *registers,
                              const char *name)
{
    for (guint i = 0; i < registers->count; i++)
        if (g_str_equal(registers->all[i].name, name))
            return registers->all[i].value;
    if (g_str_equal(name, "cs"))
        return registers->in_user_mode ? USER_CS : KERNEL_CS;
    if (g_str_equal(name, "ss"))
        return registers->in_user_mode ? USER_SS : KERNEL_SS;
    if (g_str_equal(name, "gs_base") && !registers->in_user_mode)
        return target->percpu_offsets[cpu];
    return g_str_equal(name, "orig_rax") ? G_MAXUINT64 : 0;
}

static void put_registers(const Target *target, guint cpu, const CpuRegisters *registers,
                          GByteArray *out)
{
    static const char *const order[] = {"r15",     "r14",      "r13", "r12", "rbp", "rbx", "r11",
                                        "r10",     "r9",       "r8",  "rax", "rcx", "rdx", "rsi",
                                        "rdi",     "orig_rax", "rip", "cs",  "rfl", "rsp", "ss",
                                        "fs_base", "gs_base",  "ds",  "es",  "fs",  "gs"};
    for (guint i = 0; i < G_N_ELEMENTS(order); i++) {
        guint64 value = register_value(target, cpu, registers, order[i]);
        g_byte_array_append(out, (const guint8 *)&value, sizeof value);
    }
}

const ArchCore x86_64_core = {
    .list_mappings = x86_64_list_mappings,
    .direct_map = direct_map,
    .kaslr_offset = kaslr_offset,
    .describe = describe,
    .put_registers = put_registers,
};
