/* The BPF programs and maps that a kernel holds. */
#pragma once

#include "host/kernel/reader.h"

#define BPF_OBJECTS_MAX 65536

/* Keeps the layouts, and each BTF that it has read. It may be kept from freeze to freeze. */
typedef struct BpfView BpfView;

typedef struct {
    VirtAddr addr; /* of its struct bpf_map; with @id, its identity */
    guint32 id;
    char *name;      /* the kernel keeps 15 characters */
    guint32 type;    /* a BPF_MAP_TYPE_* */
    char *type_name; /* "percpu_hash" */
    guint32 key_size, value_size, max_entries;
    VirtAddr btf;                       /* of its struct btf, or 0 */
    guint32 key_type_id, value_type_id; /* in that BTF, or 0 */
} BpfMap;

typedef struct {
    VirtAddr addr; /* of its struct bpf_prog */
    guint32 id;
    char *name;
    char *type_name; /* "struct_ops" */
    guint32 instructions;
    VirtAddr bytecode; /* those instructions, as the verifier has left them */
    VirtAddr btf;      /* of its struct btf, or 0 */
    VirtAddr code;     /* what the JIT made of it */
    guint32 code_bytes;
    GArray *map_ids; /* guint32: the maps that it uses */
} BpfProgram;

/* Borrows @target. HOST_ERROR_MISSING if the kernel has no BPF. */
BpfView *bpf_view_new(Target *target, GError **error);
void bpf_view_free(BpfView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfView, bpf_view_free)

Target *bpf_view_target(const BpfView *view);

/* Every BpfMap and every BpfProgram, in order of id. Free with g_ptr_array_unref(). */
GPtrArray *bpf_view_maps(BpfView *view, GError **error);
GPtrArray *bpf_view_programs(BpfView *view, GError **error);

/* The VirtAddr of every struct bpf_link. Free with g_array_unref(). */
GArray *bpf_view_links(BpfView *view, GError **error);

/* The map with this id, found without listing the others. HOST_ERROR_MISSING if there is none. */
BpfMap *bpf_view_map(BpfView *view, guint32 id, GError **error);
void bpf_map_info_free(BpfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfMap, bpf_map_info_free)

/* The newest of @maps that @name stands for: an id, a name (cut as the kernel cuts it), or a
 * section such as ".bss". Borrowed; NULL if there is none. */
const BpfMap *bpf_maps_find(const GPtrArray *maps, const char *name);

/* The types that @map was loaded with. They last as long as @view. HOST_ERROR_MISSING if it
 * has none. */
const Types *bpf_view_types(BpfView *view, const BpfMap *map, GError **error);

/* The same for the struct btf at @btf, which is a BPF object's or a module's. NULL if it cannot be
 * read. */
const Types *bpf_view_btf(BpfView *view, VirtAddr btf);

/* The Types of every BPF object and module that can be read, the newest first. Never NULL. Free
 * the array with g_ptr_array_unref(). */
GPtrArray *bpf_view_all_types(BpfView *view);
