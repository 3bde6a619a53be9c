#include "runner/monitors/trace/kernel/syscalls.h"

#include "runner/monitors/trace/kernel/abi.h"
#include "runner/monitors/trace/kernel/private.h"

#include <string.h>

#define NAME_BYTES_MAX 64
#define DECLARATION_BYTES_MAX 128

static const char *const call_registers[] = ABI_CALL_REGISTERS;
static const char *const syscall_registers[] = ABI_SYSCALL_REGISTERS;
static const char *const syscall32_registers[] = ABI_SYSCALL32_REGISTERS;
static const char *const clone32_registers[] = ABI_CLONE32_REGISTERS;

static const char *call_of_32_bit(const char *implementation)
{
    g_autofree char *call = NULL;
    if (g_str_has_suffix(implementation, ABI_TIME32_SYSCALL_END))
        call = g_strndup(implementation, strlen(implementation) - strlen(ABI_TIME32_SYSCALL_END));
    else if (g_str_has_prefix(implementation, ABI_SPLIT_SYSCALL_START) &&
             !g_str_equal(implementation, ABI_OLD_MMAP))
        call = g_strconcat("sys_", implementation + strlen(ABI_SPLIT_SYSCALL_START), NULL);
    return call ? g_intern_string(call) : implementation;
}

gboolean syscall_parse_symbol(const char *symbol, SyscallEntry *out)
{
    if (g_str_has_prefix(symbol, ABI_SYSCALL_PREFIX "sys_")) {
        const char *name = symbol + strlen(ABI_SYSCALL_PREFIX);
        *out = (SyscallEntry){.call = name, .implementation = name};
        return TRUE;
    }
    if (!g_str_has_prefix(symbol, ABI_SYSCALL32_PREFIX "sys_") &&
        !g_str_has_prefix(symbol, ABI_COMPAT_SYSCALL32_PREFIX "sys_"))
        return FALSE;
    const char *name = strstr(symbol, "sys_");
    *out = (SyscallEntry){.call = call_of_32_bit(name), .implementation = name, .is_32_bit = TRUE};
    return TRUE;
}

/* BTF has only the wrapper's type. The real ones are in what ftrace keeps for its events. */
static gboolean find_metadata(const Target *target, const char *call, VirtAddr *metadata)
{
    g_autofree char *symbol = g_strconcat("__syscall_meta_", call + strlen("sys"), NULL);
    return symbols_lookup(target->symbols, symbol, metadata, NULL);
}

/* Whether a 32-bit caller passes it in two registers. A long or a size_t shrinks instead. */
static gboolean is_always_64_bit(const char *declaration)
{
    return g_regex_match_simple("^(const )?(loff_t|(__)?[us]64)$", declaration, G_REGEX_RAW, 0);
}

void syscall_describe(Signature *signature, Target *target, const char *symbol)
{
    SyscallEntry entry = {0};
    if (!syscall_parse_symbol(symbol, &entry))
        return;
    const char *const *registers = !entry.is_32_bit                       ? syscall_registers
                                   : g_str_equal(entry.call, "sys_clone") ? clone32_registers
                                                                          : syscall32_registers;
    const Types *types = target->types;
    g_auto(Reader) reader = {.target = target};
    VirtAddr meta = virt(0);
    gboolean described = find_metadata(target, entry.call, &meta) ||
                         find_metadata(target, entry.implementation, &meta);
    guint64 count = reader_uint(&reader, meta, types_field(types, "syscall_metadata", "nb_args"));
    VirtAddr names = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "args"));
    VirtAddr kinds = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "types"));
    signature->is_known = described && !reader.error && count <= ABI_REGISTER_ARGS;
    if (!signature->is_known)
        count = ABI_REGISTER_ARGS;

    for (guint i = 0, next = 0; i < count && next < ABI_REGISTER_ARGS; i++) {
        VirtAddr name_at = virt(reader_u64(&reader, virt_add(names, i * WORD_BYTES)));
        VirtAddr kind_at = virt(reader_u64(&reader, virt_add(kinds, i * WORD_BYTES)));
        g_autofree char *name = reader_string(&reader, name_at, NAME_BYTES_MAX);
        g_autofree char *kind = reader_string(&reader, kind_at, DECLARATION_BYTES_MAX);
        /* The registers that the task had are behind the function's only argument. */
        Parameter *parameter =
            signature_add(signature, name, register_offset(target, *call_registers));
        parameter->fetch.hops = 1;
        parameter->fetch.offsets[1] = register_offset(target, registers[next++]);
        parameter->is_32_bit = entry.is_32_bit;
        if (!kind || !g_utf8_validate(kind, -1, NULL))
            continue;
        parameter_declare(parameter, types, kind);
        if (entry.is_32_bit && is_always_64_bit(kind) && next < ABI_REGISTER_ARGS)
            parameter->fetch.high = register_offset(target, registers[next++]);
    }
}
