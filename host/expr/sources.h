/* The types that one expression can use: the kernel's, and those of its modules and BPF objects.
 * Ids mean nothing across these, so each id comes with its Types. All are derived, so that pointers
 * and arrays can be added to them. */
#pragma once

#include "host/bpf/view.h"

typedef struct TypeSources TypeSources;

/* Borrows both. @bpf is NULL if the kernel has no BPF. */
TypeSources *type_sources_new(const Types *kernel, BpfView *bpf, GError **error);
void type_sources_free(TypeSources *sources);

Types *type_sources_kernel(const TypeSources *sources);

/* What stands for @base, which is a module's or a BPF object's. */
Types *type_sources_derive(TypeSources *sources, const Types *base);

/* The Types of modules and BPF objects, the newest first. They are read on the first call. */
const GPtrArray *type_sources_others(TypeSources *sources);

/* Like types_find(), in the kernel and then in the others. Sets @types if it finds the type. */
guint32 type_sources_find(TypeSources *sources, int kind, const char *name, Types **types);
