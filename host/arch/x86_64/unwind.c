#include "host/arch/x86_64/x86_64.h"

#include "host/arch/x86_64/unwind_orc.h"

#define WORD sizeof(guint64)
#define PRIVILEGE_MASK 3

typedef struct {
    Field stack, saved_sp, switch_frame, switch_bp, switch_pc;
    Field ip, cs, sp, bp, ax, dx, di, r10, r13;
} UnwindLayout;

static const FieldSpec unwind_fields[] = {
    REQUIRED(UnwindLayout, stack, "task_struct", "stack"),
    REQUIRED(UnwindLayout, saved_sp, "task_struct", "thread.sp"),
    REQUIRED(UnwindLayout, switch_frame, "inactive_task_frame", ""),
    REQUIRED(UnwindLayout, switch_bp, "inactive_task_frame", "bp"),
    REQUIRED(UnwindLayout, switch_pc, "inactive_task_frame", "ret_addr"),
    REQUIRED(UnwindLayout, ip, "pt_regs", "ip"),
    REQUIRED(UnwindLayout, cs, "pt_regs", "cs"),
    REQUIRED(UnwindLayout, sp, "pt_regs", "sp"),
    REQUIRED(UnwindLayout, bp, "pt_regs", "bp"),
    OPTIONAL(UnwindLayout, ax, "pt_regs", "ax"),
    OPTIONAL(UnwindLayout, dx, "pt_regs", "dx"),
    OPTIONAL(UnwindLayout, di, "pt_regs", "di"),
    OPTIONAL(UnwindLayout, r10, "pt_regs", "r10"),
    OPTIONAL(UnwindLayout, r13, "pt_regs", "r13"),
};

static const char *const scratch_names[ORC_SCRATCH_COUNT] = {"rax", "rdx", "rdi", "r10", "r13"};

typedef struct {
    Unwinder base;
    Target *target;
    UnwindLayout layout;
    Orc *orc;          /* NULL for a kernel built with frame pointers */
    GHashTable *rules; /* OrcRule by pc: most tasks sleep in the same few places */
} X86Unwinder;

typedef struct {
    UnwoundFrame frame;
    VirtAddr sp, bp;
    gboolean has_scratch; /* they are known only where the code was interrupted */
    guint64 scratch[ORC_SCRATCH_COUNT];
    gboolean ended;
} UnwindCursor;

static void return_to_caller(Reader *reader, UnwindCursor *cursor, VirtAddr caller_sp)
{
    cursor->frame = (UnwoundFrame){.pc = virt(reader_u64(reader, virt_sub(caller_sp, WORD))),
                                   .is_return_address = TRUE};
    cursor->sp = caller_sp;
    cursor->has_scratch = FALSE;
    cursor->ended = !cursor->frame.pc.value;
}

/* Goes on from the struct pt_regs at @saved, of which all or only the CPU's part is there. */
static void return_from_interrupt(const UnwindLayout *layout, Reader *reader, UnwindCursor *cursor,
                                  VirtAddr saved, gboolean whole)
{
    cursor->frame =
        (UnwoundFrame){.pc = reader_pointer(reader, saved, layout->ip), .is_return_address = FALSE};
    cursor->sp = reader_pointer(reader, saved, layout->sp);
    /* A kernel thread's outermost registers are zeros. */
    cursor->ended =
        !cursor->frame.pc.value || reader_uint(reader, saved, layout->cs) & PRIVILEGE_MASK;
    if (!whole)
        return;
    const Field fields[ORC_SCRATCH_COUNT] = {layout->ax, layout->dx, layout->di, layout->r10,
                                             layout->r13};
    for (guint i = 0; i < ORC_SCRATCH_COUNT; i++)
        cursor->scratch[i] = reader_uint(reader, saved, fields[i]);
    cursor->has_scratch = TRUE;
    cursor->bp = reader_pointer(reader, saved, layout->bp);
}

static void step_by_frame_pointer(const X86Unwinder *unwinder, Reader *reader, UnwindCursor *cursor)
{
    VirtAddr frame = cursor->bp;
    if (!frame.value) {
        cursor->ended = TRUE;
    } else if (frame.value & 1) {
        /* The entry code marks a pointer to saved registers so. */
        return_from_interrupt(&unwinder->layout, reader, cursor, virt_sub(frame, 1), TRUE);
    } else {
        cursor->bp = virt(reader_u64(reader, frame));
        return_to_caller(reader, cursor, virt_add(frame, 2 * WORD));
    }
}

static VirtAddr find_caller_sp(Reader *reader, const UnwindCursor *cursor, const OrcRule *rule)
{
    if (rule->sp_base == ORC_SP)
        return virt_add(cursor->sp, rule->sp_offset);
    if (rule->sp_base == ORC_BP)
        return virt_add(cursor->bp, rule->sp_offset);
    if (rule->sp_base == ORC_SP_INDIRECT)
        return virt(reader_u64(reader, cursor->sp) + rule->sp_offset);
    if (rule->sp_base == ORC_BP_INDIRECT)
        return virt(reader_u64(reader, virt_add(cursor->bp, rule->sp_offset)));
    if (rule->sp_base < ORC_SCRATCH_COUNT && cursor->has_scratch)
        return virt(cursor->scratch[rule->sp_base]);
    reader_fail(reader, HOST_ERROR_MISSING, "the next frame is in a register that was not saved");
    return virt(0);
}

static void step_by_rule(const X86Unwinder *unwinder, Reader *reader, UnwindCursor *cursor,
                         const OrcRule *rule)
{
    const UnwindLayout *layout = &unwinder->layout;
    VirtAddr sp = find_caller_sp(reader, cursor, rule);
    VirtAddr bp = cursor->bp;
    if (rule->kind == ORC_CALL)
        return_to_caller(reader, cursor, sp);
    else if (rule->kind == ORC_REGISTERS)
        return_from_interrupt(layout, reader, cursor, sp, TRUE);
    else
        return_from_interrupt(layout, reader, cursor, field_container(sp, layout->ip), FALSE);
    cursor->frame.is_return_address = !rule->interrupted;
    if (rule->bp_base == ORC_CALLER_SP || rule->bp_base == ORC_BP)
        cursor->bp =
            virt(reader_u64(reader, virt_add(rule->bp_base == ORC_BP ? bp : sp, rule->bp_offset)));
}

static void step(const X86Unwinder *unwinder, Reader *reader, UnwindCursor *cursor)
{
    if (!unwinder->orc) {
        step_by_frame_pointer(unwinder, reader, cursor);
        return;
    }
    VirtAddr pc = virt_sub(cursor->frame.pc, cursor->frame.is_return_address ? 1 : 0);
    OrcRule *rule = g_hash_table_lookup(unwinder->rules, GSIZE_TO_POINTER(pc.value));
    if (!rule) {
        rule = g_new(OrcRule, 1);
        *rule = orc_find(unwinder->orc, pc);
        g_hash_table_insert(unwinder->rules, GSIZE_TO_POINTER(pc.value), rule);
    }

    Symbol symbol;
    if (rule->kind == ORC_END)
        cursor->ended = TRUE;
    else if (rule->kind != ORC_UNKNOWN)
        step_by_rule(unwinder, reader, cursor, rule);
    else if (symbols_at(unwinder->target->symbols, pc, &symbol))
        reader_fail(reader, HOST_ERROR_MISSING, "ORC has no rule for this part of %s", symbol.name);
    else /* Generated code, such as a BPF program, has no table but keeps a frame pointer. */
        step_by_frame_pointer(unwinder, reader, cursor);
}

static GArray *unwind(const X86Unwinder *unwinder, Reader *reader, UnwindCursor *cursor,
                      guint limit, GError **error)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(UnwoundFrame));
    while (!cursor->ended && !reader->error) {
        g_array_append_val(frames, cursor->frame);
        UnwindCursor before = *cursor;
        step(unwinder, reader, cursor);
        if (cursor->ended)
            break;
        if (cursor->sp.value == before.sp.value && cursor->frame.pc.value == before.frame.pc.value)
            reader_fail(reader, HOST_ERROR_CORRUPT, "a frame is its own caller");
        if (frames->len == limit)
            reader_fail(reader, HOST_ERROR_CORRUPT, "it is over %u frames deep", limit);
    }
    if (reader->error)
        g_propagate_error(error, g_steal_pointer(&reader->error));
    return frames;
}

static GArray *unwind_task(Unwinder *self, VirtAddr task, guint limit, GError **error)
{
    const X86Unwinder *unwinder = (X86Unwinder *)self;
    const UnwindLayout *layout = &unwinder->layout;
    g_auto(Reader) reader = {.target = unwinder->target};
    if (!reader_pointer(&reader, task, layout->stack).value)
        reader_fail(&reader, HOST_ERROR_MISSING, "the task has exited, and its stack is freed");
    VirtAddr saved = reader_pointer(&reader, task, layout->saved_sp);
    UnwindCursor cursor = {
        .frame.pc = reader_pointer(&reader, saved, layout->switch_pc),
        .sp = virt_add(saved, layout->switch_frame.size),
        .bp = reader_pointer(&reader, saved, layout->switch_bp),
    };
    /* A task that has never run "returns" to the very start of a function. */
    Symbol symbol;
    cursor.frame.is_return_address =
        !symbols_at(unwinder->target->symbols, cursor.frame.pc, &symbol) ||
        symbol.addr.value != cursor.frame.pc.value;
    return unwind(unwinder, &reader, &cursor, limit, error);
}

static GArray *unwind_cpu(Unwinder *self, const CpuRegisters *registers, guint limit,
                          GError **error)
{
    const X86Unwinder *unwinder = (X86Unwinder *)self;
    g_auto(Reader) reader = {.target = unwinder->target};
    UnwindCursor cursor = {.frame.pc = registers->pc,
                           .sp = registers->sp,
                           .bp = registers->fp,
                           .has_scratch = TRUE,
                           .ended = registers->in_user_mode};
    for (guint i = 0; i < registers->count; i++)
        for (guint scratch = 0; scratch < ORC_SCRATCH_COUNT; scratch++)
            if (g_str_equal(registers->all[i].name, scratch_names[scratch]))
                cursor.scratch[scratch] = registers->all[i].value;
    return unwind(unwinder, &reader, &cursor, limit, error);
}

static void unwinder_free(Unwinder *self)
{
    X86Unwinder *unwinder = (X86Unwinder *)self;
    g_clear_pointer(&unwinder->orc, orc_free);
    g_hash_table_unref(unwinder->rules);
    g_free(unwinder);
}

Unwinder *x86_64_unwinder_new(Target *target, GError **error)
{
    g_autofree X86Unwinder *unwinder = g_new0(X86Unwinder, 1);
    unwinder->target = target;
    if (!LAYOUT_RESOLVE(target->types, unwind_fields, &unwinder->layout, error))
        return NULL;
    unwinder->orc = orc_new(target);
    unwinder->rules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    unwinder->base = (Unwinder){.method = unwinder->orc ? "orc" : "frame pointers",
                                .unwind_task = unwind_task,
                                .unwind_cpu = unwind_cpu,
                                .free = unwinder_free};
    return (Unwinder *)g_steal_pointer(&unwinder);
}
