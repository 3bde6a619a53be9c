#include "host/stacks/stacks.h"
#include "tests/support/fake/tasks.h"

#include <elf.h>

#define FUNCTION_BYTES 64

typedef struct {
    FakeTasks *fake;
    VirtAddr task, stack;
    VirtAddr schedule, handler, caller, start;
} Machine;

static Machine machine_new(void)
{
    Machine machine = {fake_tasks_new(1)};
    FakeKernel *kernel = machine.fake->kernel;
    machine.schedule = fake_symbol(kernel, "schedule", FUNCTION_BYTES);
    machine.handler = fake_symbol(kernel, "handler", FUNCTION_BYTES);
    machine.caller = fake_symbol(kernel, "caller", FUNCTION_BYTES);
    machine.start = fake_symbol(kernel, "start", FUNCTION_BYTES);
    machine.task = fake_task(machine.fake, "task");
    machine.stack = fake_alloc_pages(kernel, 1);
    fake_task_set(machine.fake, machine.task, "stack", machine.stack.value);
    fake_task_set(machine.fake, machine.task, "thread.sp", machine.stack.value);
    return machine;
}

static guint64 word(const Machine *machine, guint index)
{
    return machine->stack.value + 8 * index;
}

/* Takes the stack. */
static char *describe(Stack *taken)
{
    g_autoptr(Stack) stack = taken;
    char *text = test_format("%s:", stack->method);
    for (guint i = 0; i < stack->frames->len; i++) {
        const char *symbol = g_array_index(stack->frames, StackFrame, i).symbol;
        text = test_format("%s %s", text, symbol ? symbol : "?");
    }
    return stack->cut_short ? test_format("%s (%s)", text, stack->cut_short) : text;
}

static char *unwind_words(const Machine *machine, const guint64 *words, size_t size)
{
    fake_write(machine->fake->kernel, machine->stack, words, size);
    Target *target = fake_target(machine->fake->kernel);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(target);
    g_autoptr(StackReader) reader = stack_reader_new(target, symbolizer, NULL);
    return describe(stack_reader_task(reader, machine->task));
}

TEST(frame_pointers_lead_through_an_interrupt)
{
    Machine m = machine_new();
    // clang-format off
    const guint64 words[] = {
        0, word(&m, 3), m.schedule.value + 4,            /* the switch's frame */
        word(&m, 5) + 1, m.handler.value + 8,
        word(&m, 11), 0, m.caller.value, 0x10, 0, 0,     /* pt_regs */
        0, m.start.value + 2};
    // clang-format on
    ck_assert_str_eq(unwind_words(&m, words, sizeof words),
                     "frame pointers: schedule+0x4 handler+0x8 caller start+0x2");
}

TEST(a_corrupt_stack_is_cut_short)
{
    Machine m = machine_new();
    guint64 words[] = {
        0,           word(&m, 3),      m.schedule.value + 4, 0x6b6b6b6b6b6b6b68, m.caller.value + 1,
        word(&m, 3), m.start.value + 1};
    assert_contains(unwind_words(&m, words, sizeof words), ": schedule+0x4 caller+0x1 (");
    words[3] = word(&m, 3);
    assert_contains(unwind_words(&m, words, sizeof words), "(a frame is its own caller)");
    words[3] = word(&m, 5);
    assert_contains(unwind_words(&m, words, sizeof words), "(it is over 128 frames deep)");
    fake_task_set(m.fake, m.task, "stack", 0);
    assert_contains(unwind_words(&m, words, sizeof words), "its stack is freed");
}

typedef struct {
    gint16 sp_offset, bp_offset;
    guint8 sp_base, bp_base, type, flag;
} OrcEntry;

static void add_orc(Machine *machine, const char *flag, const OrcEntry entries[4])
{
    FakeKernel *kernel = machine->fake->kernel;
    fake_struct(
        kernel, "orc_entry",
        test_format("u16 sp_offset; u16 bp_offset; u8 sp_reg; u8 bp_reg; u8 type; u8 %s", flag));
    /* The fake leaves 8 bytes after a symbol's memory. */
    VirtAddr addresses = fake_symbol(kernel, "__start_orc_unwind_ip", 8);
    fake_symbol(kernel, "__stop_orc_unwind_ip", 8);
    const VirtAddr functions[] = {machine->schedule, machine->handler, machine->caller,
                                  machine->start};
    for (guint i = 0; i < 4; i++) {
        VirtAddr slot = virt_add(addresses, 4 * i);
        fake_write(kernel, slot, &(guint32){functions[i].value - slot.value}, 4);
    }
    size_t size = 4 * sizeof *entries;
    fake_write(kernel, fake_symbol(kernel, "__start_orc_unwind", size), entries, size);
}

TEST_EACH(orc_is_read_in_each_of_its_numberings, "6.1", "6.12", "7.3")
{
    static const OrcEntry old[] = {
        {16, -16, 5, 1, 0}, {0, 0, 5, 0, 1}, {16, 0, 4, 0, 0}, {.flag = 1}};
    static const OrcEntry middle[] = {
        {16, -16, 5, 1, 2}, {0, 0, 5, 0, 3, 1}, {16, 0, 4, 0, 2}, {.type = 1}};
    static const OrcEntry new[] = {
        {16, -16, 3, 8, 2}, {0, 0, 3, 0, 3, 1}, {16, 0, 4, 0, 2}, {.type = 1}};
    Machine m = machine_new();
    gboolean is_old = g_str_equal(param, "6.1");
    add_orc(&m, is_old ? "end" : "signal", is_old ? old : g_str_equal(param, "7.3") ? new : middle);
    // clang-format off
    const guint64 words[] = {
        0, 0, m.schedule.value + 4,
        0, m.handler.value + 8,
        word(&m, 12), 0, m.caller.value, 0x10, 0, word(&m, 11),   /* pt_regs */
        0, 0, m.start.value + 2, m.handler.value};
    // clang-format on
    ck_assert_str_eq(unwind_words(&m, words, sizeof words),
                     "orc: schedule+0x4 handler+0x8 caller start+0x2");
}

/* Returns its struct mod_kallsyms. */
static VirtAddr add_module(FakeKernel *kernel, guint64 base)
{
    fake_struct(kernel, "mod_kallsyms", "ptr symtab; u32 num_symtab; ptr strtab");
    fake_struct(kernel, "module_memory", "ptr base; u32 size");
    fake_struct(kernel, "module",
                "list_head list; char name[8]; module_memory mem[2]; ptr kallsyms");
    VirtAddr head = fake_symbol(kernel, "modules", 16), module = fake_new(kernel, "module");
    fake_list_init(kernel, head);
    fake_list_append(kernel, head, module);
    fake_write(kernel, fake_member(kernel, module, "module", "name"), "disk", 4);
    VirtAddr memory = fake_member(kernel, module, "module", "mem");
    fake_set(kernel, memory, "module_memory", "base", base);
    fake_set(kernel, memory, "module_memory", "size", 0x100);

    const Elf64_Sym table[] = {{0}, {6, .st_value = base + 0x40}, {1, .st_value = base}};
    VirtAddr kallsyms = fake_new(kernel, "mod_kallsyms"), copy = fake_alloc(kernel, sizeof table);
    VirtAddr strings = fake_alloc(kernel, 11);
    fake_write(kernel, copy, table, sizeof table);
    fake_write(kernel, strings, "\0open\0done", 11);
    fake_set(kernel, module, "module", "kallsyms", kallsyms.value);
    fake_set(kernel, kallsyms, "mod_kallsyms", "symtab", copy.value);
    fake_set(kernel, kallsyms, "mod_kallsyms", "num_symtab", 3);
    fake_set(kernel, kallsyms, "mod_kallsyms", "strtab", strings.value);
    return kallsyms;
}

static void add_program(FakeKernel *kernel, guint64 start)
{
    fake_struct(kernel, "bpf_ksym", "list_head lnode; u64 start; u64 end; char name[16]");
    VirtAddr head = fake_symbol(kernel, "bpf_kallsyms", 16), program = fake_new(kernel, "bpf_ksym");
    fake_list_init(kernel, head);
    fake_list_append(kernel, head, program);
    fake_set(kernel, program, "bpf_ksym", "start", start);
    fake_set(kernel, program, "bpf_ksym", "end", start + 0x20);
    fake_write(kernel, fake_member(kernel, program, "bpf_ksym", "name"), "enqueue", 7);
}

/* Under gdb the guest may run while it is read. This one spoils a word once it has been read. */
typedef struct {
    Memory *memory;
    PhysAddr word;
    guint reads;
} Fickle;

static gboolean read_fickle(void *state, G_GNUC_UNUSED guint range, guint64 offset, void *out,
                            size_t size, GError **error)
{
    Fickle *fickle = state;
    if (!memory_read(fickle->memory, phys(offset), out, size, error))
        return FALSE;
    if (offset == fickle->word.value && fickle->reads++ > 0)
        memset(out, 0xff, size);
    return TRUE;
}

TEST(a_count_that_changes_stays_bounded)
{
    static const MemoryBackend backend = {"fickle", read_fickle};
    const guint64 module = 0xffffffffc0000000;
    FakeKernel *kernel = fake_kernel_new(1);
    VirtAddr count = fake_member(kernel, add_module(kernel, module), "mod_kallsyms", "num_symtab");
    Target target = *fake_target(kernel);
    Fickle fickle = {target.memory};
    ck_assert(address_space_translate(target.space, count, &fickle.word, NULL));
    guint range_count;
    const MemoryRange *ranges = memory_ranges(target.memory, &range_count);
    g_autoptr(Memory) memory = memory_new(&backend, &fickle, ranges, range_count);
    g_autoptr(AddressSpace) space = address_space_new(memory, &target.paging);
    target.space = space;
    g_autoptr(Symbolizer) names = symbolizer_new(&target);
    ck_assert_str_eq(test_keep(symbolizer_name(names, virt(module + 0x40), FALSE)), "done [disk]");
}

TEST(names_modules_and_bpf_programs)
{
    const guint64 module = 0xffffffffc0000000, program = 0xffffffffc0100000;
    FakeKernel *kernel = fake_kernel_new(1);
    add_module(kernel, module);
    add_program(kernel, program);
    g_autoptr(Symbolizer) names = symbolizer_new(fake_target(kernel));
    ck_assert_str_eq(test_keep(symbolizer_name(names, virt(module + 0x40), FALSE)), "done [disk]");
    ck_assert_str_eq(test_keep(symbolizer_name(names, virt(module + 0x40), TRUE)),
                     "open+0x40 [disk]");
    ck_assert_str_eq(test_keep(symbolizer_name(names, virt(program + 9), FALSE)),
                     "enqueue+0x9 [bpf]");
    ck_assert_ptr_null(symbolizer_name(names, virt(program + 0x20), FALSE));
}
