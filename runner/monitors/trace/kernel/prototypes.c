/* The signatures of functions. */
#include "runner/monitors/trace/kernel/abi.h"
#include "runner/monitors/trace/kernel/private.h"
#include "runner/monitors/trace/kernel/syscalls.h"

#include <bpf/btf.h>
#include <string.h>

static const char *const call_registers[] = ABI_CALL_REGISTERS;

guint32 register_offset(const Target *target, const char *name)
{
    return types_field(target->types, "pt_regs", name).offset;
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
        syscall_describe(signature, target, function->symbol);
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
