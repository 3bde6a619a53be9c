#include "host/arch/table.h"

#include "host/arch/x86_64/x86_64.h"

#include <elf.h>
#include <sys/utsname.h>

static const Arch *const architectures[] = {&arch_x86_64, NULL};

const Arch *const *arch_list(void)
{
    return architectures;
}

const Arch *arch_default(void)
{
    struct utsname host;
    uname(&host);
    for (const Arch *const *arch = architectures; *arch; arch++)
        if (g_str_equal((*arch)->uname, host.machine))
            return *arch;
    return architectures[0];
}

char *arch_names(void)
{
    GString *names = g_string_new(NULL);
    for (const Arch *const *arch = architectures; *arch; arch++)
        g_string_append_printf(names, "%s%s", names->len ? " or " : "", (*arch)->name);
    return g_string_free(names, FALSE);
}

static gboolean has_bytes(GBytes *file, gsize offset, const void *bytes, gsize size)
{
    const void *found = g_bytes_get_region(file, 1, offset, size);
    return found && memcmp(found, bytes, size) == 0;
}

const Arch *arch_of_image(GBytes *file)
{
    gboolean is_elf = has_bytes(file, 0, ELFMAG, SELFMAG);
    for (const Arch *const *arch = architectures; *arch; arch++) {
        const ArchImage *image = (*arch)->image;
        guint16 machine = GUINT16_TO_LE((*arch)->elf_machine);
        if (is_elf ? has_bytes(file, offsetof(Elf64_Ehdr, e_machine), &machine, sizeof machine)
                   : has_bytes(file, image->magic_offset, image->magic, strlen(image->magic)))
            return *arch;
    }
    return NULL;
}

const Arch *arch_of_symbols(const Symbols *symbols)
{
    for (const Arch *const *arch = architectures; *arch; arch++)
        if (symbols_lookup(symbols, (*arch)->unique_symbol, &(VirtAddr){0}, NULL))
            return *arch;
    return NULL;
}
