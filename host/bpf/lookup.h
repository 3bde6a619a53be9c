/* One entry of a BPF map, by a key that a person has written. */
#pragma once

#include "host/bpf/view.h"
#include "host/btf/value.h"

/* Finds where the value lies; in a per-CPU map, CPU 0's copy. @key is a number, which for task
 * storage is a pid; or else the key as typed_value_text() shows it, where spaces and quotes do not
 * count. An entry that is not there now, but could be, is HOST_ERROR_FAULT. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_lookup(BpfView *view, const BpfMap *map, const char *key, VirtAddr *addr,
                    GError **error);

/* A value of @map, without its bytes. Maps of counters often declare only the size of a value, so
 * one that has an integer's size is taken for unsigned. Any other has no types, and sets @error. */
TypedValue bpf_lookup_value_type(BpfView *view, const BpfMap *map, GError **error);

/* The copy that @cpu has of what lies at @addr in CPU 0's. */
static inline VirtAddr bpf_lookup_on_cpu(const Target *target, VirtAddr addr, guint cpu)
{
    return target_percpu(target, virt_sub(addr, target->percpu_offsets[0]), cpu);
}
