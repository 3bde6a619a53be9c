/* The signatures of functions and of system calls. */
#include "runner/trace/kernel/abi.h"
#include "runner/trace/kernel/private.h"

#include <bpf/btf.h>
#include <string.h>

#define NAME_BYTES_MAX 64
#define DECLARATION_BYTES_MAX 128

static const char *const call_registers[] = ABI_CALL_REGISTERS;
static const char *const syscall_registers[] = ABI_SYSCALL_REGISTERS;

static guint32 register_offset(const Target *target, const char *name)
{
    return types_field(target->types, "pt_regs", name).offset;
}

/* The registers that the task had are behind the only argument. */
static Parameter *add_syscall_parameter(Signature *signature, Target *target, const char *name)
{
    guint index = signature->parameters->len;
    Parameter *parameter = signature_add(signature, name, register_offset(target, *call_registers));
    parameter->fetch.hops = 1;
    parameter->fetch.offsets[1] = register_offset(target, syscall_registers[index]);
    return parameter;
}

/* BTF has only the wrapper's type. The real ones are in what ftrace keeps for its events. */
static void describe_syscall(Signature *signature, Target *target, const Function *function)
{
    g_auto(Reader) reader = {target};
    g_autofree char *symbol =
        g_strconcat("__syscall_meta_", function->symbol + strlen(ABI_SYSCALL_PREFIX "sys"), NULL);
    VirtAddr meta = reader_symbol(&reader, symbol);
    const Types *types = target->types;
    guint64 count = reader_uint(&reader, meta, types_field(types, "syscall_metadata", "nb_args"));
    VirtAddr names = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "args"));
    VirtAddr kinds = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "types"));
    signature->is_known = !reader.error && count <= ABI_REGISTER_ARGS;
    for (guint i = 0; i < (signature->is_known ? count : ABI_REGISTER_ARGS); i++) {
        VirtAddr name_at = virt(reader_u64(&reader, virt_add(names, i * WORD_BYTES)));
        VirtAddr kind_at = virt(reader_u64(&reader, virt_add(kinds, i * WORD_BYTES)));
        g_autofree char *name = reader_string(&reader, name_at, NAME_BYTES_MAX);
        g_autofree char *kind = reader_string(&reader, kind_at, DECLARATION_BYTES_MAX);
        Parameter *parameter = add_syscall_parameter(signature, target, name);
        if (kind && g_utf8_validate(kind, -1, NULL))
            parameter_declare(parameter, types, kind);
    }
}

static void describe_prototype(Signature *signature, Target *target, const struct btf_type *type)
{
    const struct btf *btf = types_btf(target->types);
    gboolean after_wide = FALSE;
    for (guint i = 0; i < btf_vlen(type) && btf_params(type)[i].type; i++) {
        const struct btf_param *declared = &btf_params(type)[i];
        gboolean on_stack = i >= ABI_REGISTER_ARGS;
        const char *holder = on_stack ? ABI_STACK_REGISTER : call_registers[i];
        Parameter *parameter =
            signature_add(signature, btf__name_by_offset(btf, declared->name_off),
                          register_offset(target, holder));
        /* The return address is on top of the stack. */
        parameter->fetch.hops = on_stack;
        parameter->fetch.offsets[1] = on_stack ? (i - ABI_REGISTER_ARGS + 1) * WORD_BYTES : 0;
        parameter_set_type(parameter, btf, declared->type);
        if (after_wide)
            parameter->unusable = "follows one that is wider than 64 bits";
        after_wide = parameter->unusable != NULL;
    }
    parameter_set_type(&signature->result, btf, type->type);
}

Signature *signature_of_function(Target *target, const Function *function)
{
    Signature *signature = signature_new(function->name);
    signature->result =
        (Parameter){.type = {VALUE_NUMBER, WORD_BYTES, TRUE},
                    .fetch.offsets = {register_offset(target, ABI_RETURN_REGISTER)}};
    /* A copy with a suffix need not take or return what the source says. */
    const struct btf_type *prototype =
        strchr(function->symbol, '.') ? NULL : find_prototype(target->types, function->symbol);
    if (function->is_syscall) {
        describe_syscall(signature, target, function);
    } else if (prototype) {
        describe_prototype(signature, target, prototype);
    } else {
        signature->is_known = FALSE;
        signature->result.type.kind = VALUE_UNKNOWN;
        for (guint i = 0; i < ABI_REGISTER_ARGS; i++)
            signature_add(signature, NULL, register_offset(target, call_registers[i]));
    }
    return signature;
}
