/* What the files that describe the kernel's functions and tracepoints share. */
#pragma once

#include "runner/monitors/trace/kernel/signature.h"

#define WORD_BYTES 8

/* Of the register @name in struct pt_regs. */
guint32 register_offset(const Target *target, const char *name);

/* Known, and with no parameters yet. */
Signature *signature_new(const char *name);

/* Adds one of unknown type at @offset in the program's context. With no @name it is "argN". The
 * result is valid until the next is added. */
Parameter *signature_add(Signature *signature, const char *name, guint32 offset);

/* Gives @parameter the type that a @declaration in C spells, as those of system calls and
 * tracepoints do. One that is not understood changes nothing. */
void parameter_declare(Parameter *parameter, const Types *types, const char *declaration);

/* Gives @parameter the type with this id in the BTF. */
void parameter_set_type(Parameter *parameter, const struct btf *btf, guint32 type_id);

/* @type_id without its typedefs and qualifiers; 0 for void. */
guint32 bare_type_id(const struct btf *btf, guint32 type_id);

/* The BTF_KIND_FUNC_PROTO of @function, or NULL. */
const struct btf_type *find_prototype(const Types *types, const char *function);
