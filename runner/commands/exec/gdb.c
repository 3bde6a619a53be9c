#include "runner/commands/exec/gdb.h"

#include "host/base/files.h"
#include "kernels/image/elf.h"
#include "runner/base/descriptor.h"
#include "runner/base/text.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#define LOOK_EVERY_US (10 * G_TIME_SPAN_MILLISECOND)

/* Where the linker put the kernel's text: at the start of the first executable section. */
static gboolean linked_text(const char *path, VirtAddr *out, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return files_fail(error, "open", path);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR)) {
            *out = virt(header.sh_addr);
            return TRUE;
        }
    }
    return runner_fail(error, RUNNER_ERROR_BROKEN, "%s holds no code", path);
}

enum { SECTION_TEXT = 1, SECTION_STRINGS };

static void add_section(Elf *elf, Elf64_Shdr header, Elf_Type type, void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    *elf_newdata(section) = (Elf_Data){
        .d_buf = bytes, .d_type = type, .d_version = EV_CURRENT, .d_size = size, .d_align = 8};
    *elf64_getshdr(section) = header;
}

static Elf64_Word add_string(GString *strings, const char *text)
{
    Elf64_Word offset = strings->len;
    g_string_append_len(strings, text, strlen(text) + 1);
    return offset;
}

/* An ELF file with nothing but a symbol table, and a section that spans the kernel's image. */
static gboolean write_symbols(const Target *target, const char *path, GError **error)
{
    g_autoptr(GString) strings = g_string_new_len("", 1);
    g_autoptr(GArray) table = g_array_new(FALSE, TRUE, sizeof(Elf64_Sym));
    g_array_set_size(table, 1);
    guint64 start = target->facts.text.value, end = start;
    for (guint i = 0; i < symbols_count(target->symbols); i++) {
        Symbol symbol = symbols_nth(target->symbols, i);
        if (symbol.addr.value < start)
            continue;
        int kind = strchr("tTwW", symbol.type) ? STT_FUNC : STT_OBJECT;
        Elf64_Sym entry = {.st_name = add_string(strings, symbol.name),
                           .st_info = ELF64_ST_INFO(STB_GLOBAL, kind),
                           .st_shndx = SECTION_TEXT,
                           symbol.addr.value,
                           symbol.size_bytes};
        g_array_append_val(table, entry);
        end = symbol.addr.value + 1;
    }
    Elf64_Shdr text = {.sh_name = add_string(strings, ".text"),
                       .sh_type = SHT_NOBITS,
                       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                       .sh_addr = start};
    Elf64_Shdr names = {.sh_name = add_string(strings, ".strtab"), .sh_type = SHT_STRTAB};
    Elf64_Shdr symbols = {.sh_name = add_string(strings, ".symtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_link = SECTION_STRINGS,
                          .sh_info = 1};

    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST || files_fail(error, "write", path);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_WRITE, NULL);
    Elf64_Ehdr *header = elf64_newehdr(elf);
    if (header) {
        header->e_ident[EI_DATA] = ELFDATA2LSB;
        header->e_type = ET_EXEC;
        header->e_machine = target->arch->elf_machine;
        header->e_shstrndx = SECTION_STRINGS;
        add_section(elf, text, ELF_T_BYTE, NULL, end - start);
        add_section(elf, names, ELF_T_BYTE, strings->str, strings->len);
        add_section(elf, symbols, ELF_T_SYM, table->data, table->len * sizeof(Elf64_Sym));
    }
    if (header && elf_update(elf, ELF_C_WRITE) >= 0)
        return TRUE;
    unlink(path); /* or the next call would take it for finished */
    return runner_fail(error, RUNNER_ERROR_BROKEN, "cannot write %s: %s", path, elf_errmsg(-1));
}

gboolean gdb_symbol_offset(const Machine *machine, guint64 *offset, GError **error)
{
    elf_version(EV_CURRENT);
    const char *vmlinux = machine_kernel(machine)->elf_path;
    VirtAddr text = machine_target(machine)->facts.text, linked = text;
    if (vmlinux && !linked_text(vmlinux, &linked, error))
        return FALSE;
    *offset = text.value - linked.value;
    return TRUE;
}

char *gdb_command_line(Machine *machine, GError **error)
{
    const char *socket = vm_gdb_socket(machine_vm(machine)),
               *vmlinux = machine_kernel(machine)->elf_path;
    g_autofree char *generated = g_strconcat(socket, ".symbols", NULL);
    guint64 offset;
    if (!gdb_symbol_offset(machine, &offset, error) ||
        (!vmlinux && !write_symbols(machine_target(machine), generated, error)))
        return NULL;
    g_autofree char *file = g_strescape(vmlinux ? vmlinux : generated, NULL);
    g_autofree char *load =
        g_strdup_printf("symbol-file -o 0x%" G_GINT64_MODIFIER "x \"%s\"", offset, file);
    g_autofree char *attach = g_strconcat("target remote ", socket, NULL);
    return text_command_line(WORDS("gdb", "-q", "-ex", load, "-ex", attach));
}

/* A connection that a socket has accepted is listed under the same path as the socket itself. */
gboolean gdb_is_attached(const Machine *machine)
{
    g_autofree char *sockets = NULL;
    if (!machine_options(machine)->gdb ||
        !g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL))
        return FALSE;
    g_autofree char *entry = g_strconcat(" ", vm_gdb_socket(machine_vm(machine)), "\n", NULL);
    const char *first = strstr(sockets, entry);
    return first && strstr(first + 1, entry);
}

gboolean gdb_run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count)
{
    Machine *machine = run_machine(run);
    if (!machine_options(machine)->gdb)
        return run_turn(run, hold_at_us, fds, fd_count);

    /* The waiting is done here, so that gdb cannot attach between the look and the freeze. */
    g_autofree GPollFD *all = g_new0(GPollFD, fd_count + 2);
    for (guint i = 0; i < fd_count; i++)
        all[i] = fds[i];
    all[fd_count] = (GPollFD){.fd = agent_fd(machine_agent(machine)),
                              .events = agent_events(machine_agent(machine))};
    all[fd_count + 1] = (GPollFD){.fd = machine_signals(machine)->fd, .events = G_IO_IN};
    g_poll(all, fd_count + 2, LOOK_EVERY_US / G_TIME_SPAN_MILLISECOND);
    for (guint i = 0; i < fd_count; i++)
        fds[i] = all[i];
    if (gdb_is_attached(machine) && !all[fd_count + 1].revents &&
        agent_pump(machine_agent(machine), NULL))
        return TRUE;
    g_auto(Descriptor) ready = eventfd(1, EFD_CLOEXEC);
    return run_turn(run, hold_at_us, &(GPollFD){.fd = ready, .events = G_IO_IN}, 1);
}
