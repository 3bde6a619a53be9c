/* A map of each type that coldread reads, and a variable in each kind of section. */
#include "tests/schedulers/maps/maps.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define MAP(name, kind, key_type, count, flags)                                                    \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __uint(max_entries, count);                                                                \
        __uint(map_flags, flags);                                                                  \
        __type(key, key_type);                                                                     \
        __type(value, struct entry);                                                               \
    } name SEC(".maps")

MAP(array, ARRAY, __u32, 150, 0);
MAP(cpu_array, PERCPU_ARRAY, __u32, 20, 0);
MAP(hash, HASH, struct label, 64, 0);
MAP(lazy_hash, HASH, __u64, 8192, BPF_F_NO_PREALLOC);
MAP(cpu_hash, PERCPU_HASH, struct label, 64, 0);
MAP(lazy_cpu_hash, PERCPU_HASH, __u32, 64, BPF_F_NO_PREALLOC);
MAP(lru, LRU_HASH, __u32, 1024, 0);
MAP(cpu_lru, LRU_PERCPU_HASH, struct label, 1024, 0);
MAP(tasks, TASK_STORAGE, int, 0, BPF_F_NO_PREALLOC);

struct entry first = {-5, MOOD_STUCK, "first", {1, 2, 3}, 5, 70000, {9, -8, 7, -6}};
const volatile __u64 limit = 1234567890123;
__u32 zeros[3];

SEC("raw_tp")
int uses_two_maps(void)
{
    __u32 index = first.low;
    return bpf_map_lookup_elem(&array, &index) != 0;
}
