/* What the files that describe the kernel's functions and tracepoints share. */
#pragma once

#include "host/trace/signature.h"

#define WORD_BYTES 8

/* Known, and with no parameters yet. */
Signature *signature_new(const char *name);

/* Adds one of unknown type at @offset in the program's context. With no @name it is "argN". The
 * result is valid until the next is added. */
Parameter *signature_add(Signature *signature, const char *name, guint32 offset);

/* Gives @parameter the type that a @declaration in C spells, as those of system calls and
 * tracepoints do. One that is not understood changes nothing. */
void parameter_declare(Parameter *parameter, const Types *types, const char *declaration);
