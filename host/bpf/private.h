#pragma once

#include "host/bpf/view.h"

typedef struct {
    Field root, base, shift, slots; /* of an idr and its nodes */
    Field map, map_id, map_name, map_type, key_size, value_size, max_entries;
    Field map_btf, key_type_id, value_type_id;
    Field btf_id, btf_data, btf_size, btf_base, btf_is_kernels;
} BpfLayout;

struct BpfView {
    Target *target;
    BpfLayout layout;
    GHashTable *types;           /* Types, by the id of their BTF in the guest */
    struct EntryLayout *entries; /* resolved when it is first needed */
};
