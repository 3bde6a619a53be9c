/* Opens a booted guest's memory, with the symbols and types to make sense of it. */
#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/machine/private.h"

#define KALLSYMS_MAX_BYTES (128 << 20)

static char *symbols_path(const Machine *machine)
{
    return g_build_filename(machine->kernel->state_dir, "symbols-v2", NULL);
}

gboolean machine_recall_symbols(Machine *machine)
{
    g_autofree char *path = symbols_path(machine);
    g_autoptr(GBytes) cached = machine->symbols ? NULL : files_map(path, NULL);
    if (cached)
        machine->symbols = symbols_new(cached, machine->facts.text, NULL);
    return machine->symbols != NULL;
}

/* Reading /proc/kallsyms takes seconds under emulation, so it is done once for each kernel. The
 * table in the image would do without a boot, but its encoding changes every few releases. */
gboolean machine_find_symbols(Machine *machine, GError **error)
{
    if (!machine->facts.text.value || !machine->facts.text_phys.value)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "the guest cannot say where its kernel lies; coldread needs "
                           "/proc/kallsyms (CONFIG_KALLSYMS_ALL=y) and /proc/iomem");
    if (machine_recall_symbols(machine))
        return TRUE;

    ui_progress(machine->ui, "Reading the kernel's symbols (once for each kernel)");
    g_autoptr(GBytes) text =
        agent_read(machine->agent, "/proc/kallsyms", KALLSYMS_MAX_BYTES, error);
    g_autoptr(GBytes) table = text ? symbols_encode(text, machine->facts.text, error) : NULL;
    if (!table)
        return FALSE;
    g_autofree char *path = symbols_path(machine);
    g_file_set_contents_full(path, g_bytes_get_data(table, NULL), g_bytes_get_size(table),
                             G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL);
    machine->symbols = symbols_new(table, machine->facts.text, error);
    return machine->symbols != NULL;
}

static Target *open_target(Machine *machine, ReaderKind reader, GBytes *btf, Symbols *symbols,
                           GError **error)
{
    Memory *memory = reader == READER_MAP ? vm_map_memory(machine->vm, error)
                                          : vm_peek_memory(machine->vm, error);
    return memory ? target_new(machine->kernel->arch, memory, btf, symbols, &machine->facts, error)
                  : NULL;
}

Target *machine_new_target(Machine *machine, ReaderKind reader, GError **error)
{
    return open_target(machine, reader, types_bytes(machine->target->types),
                       machine->target->symbols, error);
}

gboolean machine_open_target(Machine *machine, GError **error)
{
    g_autoptr(GBytes) btf = files_map(machine->kernel->btf_path, error);
    if (!btf || !machine_find_symbols(machine, error))
        return FALSE;

    g_autoptr(Symbols) symbols = g_steal_pointer(&machine->symbols);
    g_autoptr(GError) no_map = NULL;
    if (machine->options.reader == READER_MAP)
        machine->target = open_target(machine, READER_MAP, btf, symbols, &no_map);
    if (!machine->target)
        machine->target = open_target(machine, READER_PEEK, btf, symbols, error);
    if (machine->target && no_map)
        ui_note(machine->ui, "The guest's RAM cannot be mapped (%s); using the slower peek reader",
                no_map->message);
    return machine->target != NULL;
}
