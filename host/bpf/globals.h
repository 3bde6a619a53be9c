/* The global variables of BPF objects, in their .data, .bss and .rodata maps and their arenas. */
#pragma once

#include "host/bpf/view.h"
#include "host/btf/value.h"

/* What can end a name in a path. */
#define BPF_PATH_STEPS ".[-"

typedef struct {
    char *name;
    guint32 map_id;
    VirtAddr addr;    /* in the kernel or in an arena */
    gboolean per_cpu; /* it lies in a per-CPU map, and @addr is CPU 0's copy */
    gboolean moves;   /* it was reached through a pointer or a key, so @addr is only for now */
    TypedValue value; /* with no bytes until bpf_global_read(); its BTF belongs to the view */
} BpfGlobal;

/* The BpfGlobals of those of @maps that are data sections. Free with g_ptr_array_unref(). */
GPtrArray *bpf_globals_list(BpfView *view, const GPtrArray *maps, GError **error);

/* Finds a variable, or a part of one ("stats.queued[2]"), in the newest of @maps that has it.
 * "." and "->" also follow a pointer into an arena, and a path may begin with a map and a key, as
 * in "counts[7].total". HOST_ERROR_MISSING says which part of @path is wrong. HOST_ERROR_FAULT is
 * for a key or a pointer that leads nowhere just now. */
BpfGlobal *bpf_global_find(BpfView *view, const GPtrArray *maps, const char *path, GError **error);
void bpf_global_free(BpfGlobal *global);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfGlobal, bpf_global_free)

/* Copies the variable's bytes as they are now into @global->value. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_global_read(BpfView *view, BpfGlobal *global, GError **error);

/* Its value now, summed over the CPUs. HOST_ERROR_MISSING if it is not a number. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_global_read_number(BpfView *view, BpfGlobal *global, double *out, GError **error);

/* Whether it is a function's own array of text, as bpf_printk() and scx_bpf_error() make. */
gboolean bpf_global_is_format(BpfView *view, BpfGlobal *global);
