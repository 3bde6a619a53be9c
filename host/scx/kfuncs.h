/* Kernel functions that no BPF program can call, because the kernel's own BTF is wrong.
 *
 * The verifier passes some kfuncs a last argument of its own. The kernel's build hides it from
 * NAME and keeps it in NAME_impl, but only for the functions that pahole has tagged as kfuncs. For
 * one that pahole missed, libbpf refuses the documented prototype and the verifier the other. */
#pragma once

#include "host/btf/types.h"

/* The first such function that a loader's standard error, @errors, gives as the cause of a failure;
 * or NULL. Free with g_free(). */
char *kfuncs_find_uncallable(const Types *types, const char *errors);

/* How many of sched_ext's functions are such. */
guint kfuncs_count_uncallable(const Types *types);
