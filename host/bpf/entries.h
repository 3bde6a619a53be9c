/* The raw contents of BPF maps: arrays, hashes (LRU too), their per-CPU forms, and task storage. */
#pragma once

#include "host/bpf/view.h"

/* Valid only during the call that it is passed to. */
typedef struct {
    const void *key;    /* key_size bytes: an array's index; for task storage, the task's pid */
    const void *values; /* @value_count values, @value_stride bytes apart and 8-byte aligned */
    guint value_count;  /* 1, or for a per-CPU map the number of possible CPUs */
    gsize value_stride;
    VirtAddr addr; /* of the first value in the guest */
} BpfEntry;

/* Returns FALSE to end the walk early, which is no failure. */
typedef gboolean (*BpfEntryVisitor)(const BpfEntry *entry, void *data);

gboolean bpf_entries_are_readable(const BpfMap *map);
gboolean bpf_entries_are_percpu(const BpfMap *map);

/* Visits each entry: an array's in order, the others' in none. A hash costs a read of all its
 * buckets, so its max_entries matters even when it is empty. A map of another type is
 * HOST_ERROR_MISSING; one with more entries than it can hold is HOST_ERROR_CORRUPT. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_entries_visit(BpfView *view, const BpfMap *map, BpfEntryVisitor visit, void *data,
                           GError **error);

/* Where element @index of an array lies; of a per-CPU array, @cpu's copy of it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_entries_locate(BpfView *view, const BpfMap *map, guint32 index, guint cpu,
                            VirtAddr *addr, GError **error);

/* Where the elements begin of the array among @maps that coldread's own programs call @name, once
 * their size has been checked. A per-CPU array gives @cpu's copy. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_entries_locate_own(BpfView *view, const GPtrArray *maps, const char *name,
                                guint32 value_bytes, guint cpu, VirtAddr *addr, GError **error);

static inline const void *bpf_entry_value(const BpfEntry *entry, guint index)
{
    return (const guint8 *)entry->values + index * entry->value_stride;
}
