/* Why a scheduler left, from the best of three sources. */
#include "host/bpf/entries.h"
#include "host/kernel/log.h"
#include "host/scx/private.h"

#define EXIT_CODE_RESTART (G_GINT64_CONSTANT(1) << 48) /* part of the interface to user space */
#define LOG_RECORDS 4096
#define LOG_PREFIX "sched_ext: "

/* The kernel's words for each kind. Its log gives only these, and its record may lack them. */
static const struct {
    const char *kind, *reason;
} reasons[] = {
    {.kind = "SCX_EXIT_UNREG", .reason = "unregistered from user space"},
    {.kind = "SCX_EXIT_UNREG_BPF", .reason = "unregistered from BPF"},
    {.kind = "SCX_EXIT_UNREG_KERN", .reason = "unregistered from the main kernel"},
    {.kind = "SCX_EXIT_SYSRQ", .reason = "disabled by sysrq-S"},
    {.kind = "SCX_EXIT_ERROR", .reason = "runtime error"},
    {.kind = "SCX_EXIT_ERROR_BPF", .reason = "scx_bpf_error"},
    {.kind = "SCX_EXIT_ERROR_STALL", .reason = "runnable task stall"},
    {.kind = "SCX_EXIT_ERROR_REENQ", .reason = "reenqueue limit"},
    {.kind = "SCX_EXIT_ERROR_RESCUE", .reason = "rescue bandwidth overload"},
};

static void backtrace_free(ScxBacktrace *backtrace)
{
    g_array_unref(backtrace->frames);
    g_ptr_array_unref(backtrace->symbols);
    symbolizer_free(backtrace->symbolizer);
    g_free(backtrace);
}

void scx_exit_free(ScxExit *record)
{
    if (!record)
        return;
    g_free(record->kind);
    g_free(record->reason);
    g_free(record->message);
    g_free(record->dump);
    g_clear_pointer(&record->backtrace, backtrace_free);
    g_free(record);
}

static ScxExit *exit_new(const ScxView *view, gint64 kind)
{
    const char *name = types_enumerator_name(view->target->types, "scx_exit_kind", kind);
    ScxExit *record = g_new0(ScxExit, 1);
    record->kind = name ? g_strdup(name) : g_strdup_printf("kind %" G_GINT64_FORMAT, kind);
    record->is_error = kind >= view->layout.exit_error.value;
    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++) {
        if (strcmp(reasons[i].kind, record->kind) == 0)
            record->reason = g_strdup(reasons[i].reason);
    }
    return record;
}

static void set_code(ScxExit *record, gint64 code)
{
    record->code = code;
    record->has_code = TRUE;
    record->wants_restart = !record->is_error && code > 0 && (code & EXIT_CODE_RESTART);
}

/* Replaces @text with the string at @addr, unless that is empty. */
static void read_text(Reader *reader, VirtAddr addr, gsize max, char **text)
{
    g_autofree char *found = addr.value ? reader_string(reader, addr, max) : NULL;
    if (found && *found) {
        g_free(*text);
        *text = g_steal_pointer(&found);
    }
}

static ScxBacktrace *read_backtrace(const ScxView *view, VirtAddr info)
{
    g_auto(Reader) reader = {.target = view->target};
    guint64 calls[STACK_DEPTH_MAX];
    guint64 count = reader_uint(&reader, info, view->layout.exit_call_count);
    count = MIN(count, STACK_DEPTH_MAX);
    if (!count || !reader_bytes(&reader, reader_pointer(&reader, info, view->layout.exit_calls),
                                calls, count * sizeof *calls))
        return NULL;

    ScxBacktrace *backtrace = g_new(ScxBacktrace, 1);
    *backtrace = (ScxBacktrace){.frames = g_array_new(FALSE, FALSE, sizeof(StackFrame)),
                                .symbolizer = symbolizer_new(view->target),
                                .symbols = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < count; i++) {
        VirtAddr pc = virt(calls[i]);
        char *symbol = symbolizer_name(backtrace->symbolizer, pc, TRUE);
        StackFrame frame = {
            .pc = pc, .symbol = symbol, .line = symbolizer_line(backtrace->symbolizer, pc, TRUE)};
        g_ptr_array_add(backtrace->symbols, symbol);
        g_array_append_val(backtrace->frames, frame);
        if (!backtrace->line)
            backtrace->line = frame.line;
    }
    return backtrace;
}

/* The current struct scx_exit_info, or 0. */
static VirtAddr find_record(const ScxView *view, Reader *reader)
{
    VirtAddr variable = scx_variable_addr(view, reader, &view->variables.exit_info);
    return virt(variable.value ? reader_u64(reader, variable) : 0);
}

static ScxExit *from_kernel(const ScxView *view, Reader *reader)
{
    const ScxLayout *layout = &view->layout;
    VirtAddr info = find_record(view, reader);
    gint64 kind = info.value ? reader_int(reader, info, layout->exit_kind) : 0;
    if (kind <= layout->exit_done.value)
        return NULL;

    ScxExit *record = exit_new(view, kind);
    set_code(record, reader_int(reader, info, layout->exit_code));
    read_text(reader, reader_pointer(reader, info, layout->exit_reason), WITNESS_TEXT_BYTES,
              &record->reason);
    read_text(reader, reader_pointer(reader, info, layout->exit_message), WITNESS_TEXT_BYTES,
              &record->message);
    read_text(reader, reader_pointer(reader, info, layout->exit_dump), WITNESS_DUMP_BYTES,
              &record->dump);
    if (record->is_error)
        record->backtrace = read_backtrace(view, info);
    return record;
}

#define WITNESS_MEMBER(copy, member) virt_add(copy, offsetof(struct witness_record, member))

static ScxExit *from_witness(const ScxView *view, Reader *reader, VirtAddr copy)
{
    guint32 exits = reader_u32(reader, WITNESS_MEMBER(copy, exits));
    if (exits == 0)
        return NULL;

    ScxExit *record = exit_new(view, (gint32)reader_u32(reader, WITNESS_MEMBER(copy, kind)));
    set_code(record, (gint64)reader_u64(reader, WITNESS_MEMBER(copy, code)));
    record->serial = exits;
    read_text(reader, WITNESS_MEMBER(copy, reason), WITNESS_TEXT_BYTES, &record->reason);
    read_text(reader, WITNESS_MEMBER(copy, message), WITNESS_TEXT_BYTES, &record->message);
    read_text(reader, WITNESS_MEMBER(copy, dump), WITNESS_DUMP_BYTES, &record->dump);
    return record;
}

/* From `sched_ext: BPF scheduler "NAME" disabled (REASON)`, which for an error is followed by
 * `sched_ext: NAME: MESSAGE`. */
static ScxExit *parse_log(const ScxView *view, const GArray *log, guint index)
{
    const LogRecord *line = &g_array_index(log, LogRecord, index);
    if (!g_str_has_prefix(line->text, LOG_PREFIX))
        return NULL;
    g_auto(GStrv) groups = g_regex_split_simple(
        "^" LOG_PREFIX "BPF scheduler \"(.*)\" disabled \\((.*)\\)$", line->text, G_REGEX_RAW, 0);
    if (g_strv_length(groups) < 3)
        return NULL;

    Constant kind = view->layout.exit_error;
    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++) {
        if (strcmp(reasons[i].reason, groups[2]) == 0)
            kind = types_constant(view->target->types, reasons[i].kind);
    }
    ScxExit *record = exit_new(view, kind.value);
    record->serial = line->sequence + 1;
    record->wants_restart = strcmp(record->kind, "SCX_EXIT_UNREG_KERN") == 0;
    g_free(record->reason);
    record->reason = g_strdup(groups[2]);

    g_autofree char *prefix = g_strdup_printf(LOG_PREFIX "%s: ", groups[1]);
    for (guint i = index + 1; i < log->len && record->is_error && !record->message; i++) {
        const char *text = g_array_index(log, LogRecord, i).text;
        if (g_str_has_prefix(text, prefix))
            record->message = g_strdup(text + strlen(prefix));
    }
    return record;
}

ScxExit *scx_read_past_exit(ScxView *view)
{
    g_auto(Reader) reader = {.target = view->target};
    g_autoptr(BpfView) bpf = bpf_view_new(view->target, NULL);
    g_autoptr(GPtrArray) maps = bpf ? bpf_view_maps(bpf, NULL) : NULL;
    VirtAddr copy;
    gboolean has_witness =
        maps && bpf_entries_locate_own(bpf, maps, WITNESS_MAP, sizeof(struct witness_record), 0,
                                       &copy, NULL);
    g_autoptr(ScxExit) record = has_witness ? from_witness(view, &reader, copy) : NULL;
    if (has_witness && !reader.error)
        return g_steal_pointer(&record);

    g_autoptr(GArray) log = kernel_log_read(view->target, LOG_RECORDS, NULL);
    ScxExit *logged = NULL;
    for (guint i = log ? log->len : 0; i-- > 0 && !logged;)
        logged = parse_log(view, log, i);
    return logged;
}

ScxExit *scx_read_exit(ScxView *view, GError **error)
{
    g_auto(ScxStatus) status = {0};
    if (!scx_read_status(view, &status, error))
        return NULL;

    /* While the state is "enabled", the copy and the log still tell of an earlier scheduler. */
    g_auto(Reader) reader = {.target = view->target};
    gboolean gone = status.state == SCX_STATE_DISABLED || status.state == SCX_STATE_DISABLING;
    g_autoptr(ScxExit) record = status.exiting && status.name ? from_kernel(view, &reader) : NULL;
    if (!record && gone)
        record = scx_read_past_exit(view);
    if (!record)
        reader_fail(&reader, HOST_ERROR_MISSING, "no scheduler has left");
    return reader_check(&reader, error) ? g_steal_pointer(&record) : NULL;
}

gboolean scx_find_next_write(ScxView *view, ScxNextWrite *out, GError **error)
{
    const ScxLayout *layout = &view->layout;
    const ScxVariable *variable = &view->variables.exit_info;
    g_auto(Reader) reader = {.target = view->target};
    VirtAddr info = find_record(view, &reader);
    gint64 kind = info.value ? reader_int(&reader, info, layout->exit_kind) : 0;
    if (info.value && !kind)
        *out = (ScxNextWrite){.addr = field_addr(info, layout->exit_kind),
                              .size_bytes = layout->exit_kind.size};
    else
        *out = (ScxNextWrite){.addr = variable->member.present ? view->root : variable->symbol,
                              .size_bytes = sizeof(guint64),
                              .failed = kind >= layout->exit_error.value};
    if (!out->addr.value)
        reader_fail(&reader, HOST_ERROR_MISSING,
                    "this kernel keeps a scheduler's exit in a way that coldread does not know");
    return reader_check(&reader, error);
}

gboolean scx_is_failing(ScxView *view)
{
    ScxNextWrite next;
    g_auto(Reader) reader = {.target = view->target};
    /* The work that disables it begins by setting this to SCX_EXIT_DONE. */
    VirtAddr claim = scx_variable_addr(view, &reader, &view->variables.exit_kind);
    return claim.value && reader_u32(&reader, claim) >= view->layout.exit_error.value &&
           scx_find_next_write(view, &next, NULL) && next.failed;
}

static guint64 place_of(const ScxVariable *variable)
{
    return variable->member.present ? variable->member.offset : variable->symbol.value;
}

gboolean scx_witness_places(ScxView *view, guint64 places[WITNESS_PLACES], GError **error)
{
    const Target *target = view->target;
    Field work_function = types_field(target->types, "kthread_work", "func");
    places[WITNESS_DISABLE_FUNCTION] =
        scx_symbol(target, "scx_disable_workfn", "scx_ops_disable_workfn").value;
    places[WITNESS_WORK_FUNCTION] = work_function.offset;
    places[WITNESS_ROOT] = view->root.value;
    places[WITNESS_KIND] = place_of(&view->variables.exit_kind);
    places[WITNESS_INFO] = place_of(&view->variables.exit_info);
    places[WITNESS_CODE] = view->layout.exit_code.offset;
    places[WITNESS_REASON] = view->layout.exit_reason.offset;
    places[WITNESS_MESSAGE] = view->layout.exit_message.offset;
    places[WITNESS_DUMP] = view->layout.exit_dump.offset;
    if (!places[WITNESS_DISABLE_FUNCTION] || !work_function.present || !places[WITNESS_KIND] ||
        !places[WITNESS_INFO])
        return host_fail(error, HOST_ERROR_MISSING,
                         "this kernel disables schedulers in a way that coldread does not know");
    return TRUE;
}
