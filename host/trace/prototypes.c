/* The signatures of functions and of system calls. */
#include "host/trace/functions.h"
#include "host/trace/private.h"

#define NAME_BYTES_MAX 64
#define DECLARATION_BYTES_MAX 128

static guint32 register_offset(const Target *target, const char *name)
{
    return types_field(target->types, "pt_regs", name).offset;
}

static void describe_prototype(Signature *signature, const Target *target, guint32 prototype)
{
    const ArchAbi *abi = target->arch->abi;
    g_autoptr(GArray) declared = type_parameters(target->types, prototype);
    gboolean after_wide = FALSE;
    for (guint i = 0; i < declared->len && g_array_index(declared, TypeMember, i).type; i++) {
        const TypeMember *own = &g_array_index(declared, TypeMember, i);
        gboolean on_stack = i >= abi->argument_register_count;
        const char *holder = on_stack ? abi->stack_register : abi->argument_registers[i];
        Parameter *parameter = signature_add(signature, own->name, register_offset(target, holder));
        if (on_stack) {
            parameter->fetch.hops = 1;
            parameter->fetch.offsets[1] =
                abi->stack_arguments_offset + (i - abi->argument_register_count) * WORD_BYTES;
        }
        parameter_set_type(parameter, target->types, own->type);
        if (after_wide)
            parameter->unusable = "follows one that is wider than 64 bits";
        after_wide = parameter->unusable != NULL;
    }
    parameter_set_type(&signature->result, target->types, type_element(target->types, prototype));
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

/* The arguments are numbered as a 64-bit caller passes them. */
static void describe_syscall(Signature *signature, Target *target, const SyscallFunction *entry)
{
    const Types *types = target->types;
    g_auto(Reader) reader = {.target = target};
    VirtAddr meta = virt(0);
    gboolean described = find_metadata(target, entry->call, &meta) ||
                         find_metadata(target, entry->implementation, &meta);
    guint64 count = reader_uint(&reader, meta, types_field(types, "syscall_metadata", "nb_args"));
    VirtAddr names = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "args"));
    VirtAddr kinds = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "types"));
    signature->is_known = described && !reader.error && count <= SYSCALL_ARGS_MAX;
    if (!signature->is_known)
        count = SYSCALL_ARGS_MAX;

    for (guint i = 0, next = 0; i < count && next < SYSCALL_ARGS_MAX; i++) {
        VirtAddr name_at = virt(reader_u64(&reader, virt_add(names, i * WORD_BYTES)));
        VirtAddr kind_at = virt(reader_u64(&reader, virt_add(kinds, i * WORD_BYTES)));
        g_autofree char *name = reader_string(&reader, name_at, NAME_BYTES_MAX);
        g_autofree char *kind = reader_string(&reader, kind_at, DECLARATION_BYTES_MAX);
        /* The registers that the task had are behind the function's only argument. */
        Parameter *parameter = signature_add(
            signature, name, register_offset(target, target->arch->abi->argument_registers[0]));
        parameter->fetch.hops = 1;
        parameter->fetch.offsets[1] = register_offset(target, entry->registers[next++]);
        parameter->is_32_bit = entry->is_32_bit;
        if (!kind || !g_utf8_validate(kind, -1, NULL))
            continue;
        parameter_declare(parameter, types, kind);
        if (entry->is_32_bit && is_always_64_bit(kind) && next < SYSCALL_ARGS_MAX)
            parameter->fetch.high = register_offset(target, entry->registers[next++]);
    }
}

Signature *signature_of_function(Target *target, const Function *function)
{
    const ArchAbi *abi = target->arch->abi;
    Signature *signature = signature_new(function->name);
    signature->result =
        (Parameter){.type = {.kind = VALUE_NUMBER, .size = WORD_BYTES, .is_signed = TRUE},
                    .fetch.offsets = {register_offset(target, abi->return_register)}};
    /* A copy with a suffix need not take or return what the source says. */
    guint32 prototype =
        strchr(function->symbol, '.') ? 0 : types_find_prototype(target->types, function->symbol);
    SyscallFunction entry;
    if (function->is_syscall && abi->parse_syscall(function->symbol, &entry)) {
        describe_syscall(signature, target, &entry);
    } else if (prototype) {
        describe_prototype(signature, target, prototype);
    } else {
        signature->is_known = FALSE;
        signature->result.type.kind = VALUE_UNKNOWN;
        for (guint i = 0; i < abi->argument_register_count; i++)
            signature_add(signature, NULL, register_offset(target, abi->argument_registers[i]));
    }
    return signature;
}
