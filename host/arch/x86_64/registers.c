#include "host/arch/arch.h"

#include <string.h>

#define FLAGS_LABEL " EFLAGS: "
#define FLAGS_RESERVED 0xffc08028
#define FLAG_INTERRUPTS 0x200

static const char *const shown[] = {"rip", "rsp", "rbp", "rfl", "rax", "rbx", "rcx", "rdx",
                                    "rsi", "rdi", "r8",  "r9",  "r10", "r11", "r12", "r13",
                                    "r14", "r15", "cr0", "cr2", "cr3", "cr4"};

/* Finds "NAME=hex". QEMU pads short names with a space, and prints E for R outside long mode. */
static guint64 find_value(const char *text, const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autofree char *label = g_strdup_printf("%-3s=", upper);
    const char *at = strstr(text, label);
    if (!at && label[0] == 'R') {
        label[0] = 'E';
        at = strstr(text, label);
    }
    return at ? g_ascii_strtoull(at + strlen(label), NULL, 16) : 0;
}

static CpuRegisters parse_cpu(const char *text)
{
    CpuRegisters cpu = {
        .pc = virt(find_value(text, "rip")),
        .sp = virt(find_value(text, "rsp")),
        .fp = virt(find_value(text, "rbp")),
        .in_user_mode = find_value(text, "cpl") == 3,
        .halted = find_value(text, "hlt") != 0,
        .interrupts_enabled = (find_value(text, "rfl") & FLAG_INTERRUPTS) != 0,
        .count = G_N_ELEMENTS(shown),
    };
    for (guint i = 0; i < cpu.count; i++) {
        g_strlcpy(cpu.all[i].name, shown[i], sizeof(cpu.all[i].name));
        cpu.all[i].value = find_value(text, shown[i]);
    }
    return cpu;
}

GArray *arch_parse_registers(const char *text)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    g_auto(GStrv) sections = g_strsplit(text, "CPU#", -1);
    for (guint i = 1; sections[0] && sections[i]; i++) {
        CpuRegisters cpu = parse_cpu(sections[i]);
        g_array_append_val(cpus, cpu);
    }
    return cpus;
}

gboolean arch_shows_impossible_flags(const char *line)
{
    const char *flags = strstr(line, "RSP: ") ? strstr(line, FLAGS_LABEL) : NULL;
    return flags && (g_ascii_strtoull(flags + strlen(FLAGS_LABEL), NULL, 16) & FLAGS_RESERVED);
}
