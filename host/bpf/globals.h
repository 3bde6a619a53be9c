/* The global variables of BPF objects, in their .data, .bss and .rodata maps. */
#pragma once

#include "host/bpf/view.h"
#include "host/btf/value.h"

typedef struct {
    char *name;
    guint32 map_id;
    VirtAddr addr;
    TypedValue value; /* with no bytes until bpf_global_read(); its BTF belongs to the view */
} BpfGlobal;

/* The BpfGlobals of those of @maps that are data sections. Free with g_ptr_array_unref(). */
GPtrArray *bpf_globals_list(BpfView *view, const GPtrArray *maps, GError **error);

/* Finds a variable, or a part of one ("stats.queued[2]"), in the newest of @maps that has it.
 * HOST_ERROR_MISSING says which part of @path is wrong. */
BpfGlobal *bpf_global_find(BpfView *view, const GPtrArray *maps, const char *path, GError **error);
void bpf_global_free(BpfGlobal *global);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfGlobal, bpf_global_free)

/* Copies the variable's bytes as they are now into @global->value. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_global_read(BpfView *view, BpfGlobal *global, GError **error);
