/* fill_maps OBJECT BPFTOOL
 *
 * Runs in a guest. Loads maps.bpf.o and fills its maps, leaves children behind to keep them, and
 * has bpftool print them all as JSON. bpftool cannot list task storage, so it looks up each of the
 * children, whose pids are in their entries as "balance". */
#include "tests/schedulers/maps/maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SCRIPT "/tmp/bpftool-script"
#define CHILDREN 5
#define HASHED_ENTRIES 50
#define CPUS_MAX 16

/* Each CPU's value in a per-CPU map is padded to 8 bytes. */
typedef struct {
    _Alignas(8) struct entry entry;
} Slot;

static struct entry make_entry(unsigned n)
{
    struct entry entry = {
        .balance = (int)(n * 2654435761U),
        .mood = n % 3,
        .label = {n, n + 1, n * n},
        .low = n % 8,
        .high = n * 37 % 1000000,
        .steps = {-1, -100, 100, (__s8)n},
    };
    snprintf(entry.name, sizeof entry.name, "e%u", n % 10000);
    return entry;
}

static void put(const struct bpf_map *map, const void *key, const Slot *values)
{
    if (bpf_map_update_elem(bpf_map__fd(map), key, values, BPF_ANY) != 0)
        err(1, "cannot fill %s", bpf_map__name(map));
}

static void fill(const struct bpf_map *map, unsigned seed)
{
    enum bpf_map_type type = bpf_map__type(map);
    int is_array = type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_PERCPU_ARRAY;
    for (unsigned i = 0; i < (is_array ? bpf_map__max_entries(map) : HASHED_ENTRIES); i++) {
        __u64 key = is_array ? i : (i + 1) * 0x0003000500070bULL;
        Slot values[CPUS_MAX];
        for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++)
            values[cpu].entry = make_entry(seed + i * CPUS_MAX + cpu);
        put(map, &key, values);
        if (!is_array && i % 5 == 0)
            bpf_map_delete_elem(bpf_map__fd(map), &key);
    }
}

static void fill_task_storage(const struct bpf_map *map, FILE *script)
{
    for (unsigned i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0) {
            close(STDOUT_FILENO);
            close(STDERR_FILENO);
            _exit(pause());
        }
        int pidfd = dup((int)syscall(SYS_pidfd_open, child, 0)); /* for bpftool to inherit */
        Slot value = {make_entry(i)};
        value.entry.balance = child;
        put(map, &pidfd, &value);
        fprintf(script, "map lookup name %s key %d 0 0 0\n", bpf_map__name(map), pidfd);
    }
}

int main(int argc, char **argv)
{
    struct bpf_object *object = argc == 3 ? bpf_object__open(argv[1]) : NULL;
    FILE *script = fopen(SCRIPT, "w");
    if (!object || !script || bpf_object__load(object) != 0 ||
        libbpf_num_possible_cpus() > CPUS_MAX)
        errx(1, "cannot load the object");

    /* With more than 64 ids in use, the kernel's table of maps has a second level. */
    for (unsigned i = 0; i < 70; i++)
        bpf_map_create(BPF_MAP_TYPE_ARRAY, "filler", 4, 4, 1, NULL);
    fprintf(script, "map show\nprog show\n");

    unsigned seed = 0;
    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        if (bpf_map__type(map) == BPF_MAP_TYPE_TASK_STORAGE) {
            fill_task_storage(map, script);
            continue;
        }
        if (!bpf_map__is_internal(map))
            fill(map, seed += 1000);
        fprintf(script, "map dump name %s\n", bpf_map__name(map));
    }
    /* Some builds of bpftool 7.1 take the errno that a dump leaves for an error in the script. A
     * listing leaves ENOENT, which they accept. */
    fprintf(script, "link show\n");
    fclose(script);
    execl(argv[2], argv[2], "--json", "batch", "file", SCRIPT, NULL);
    err(1, "cannot run %s", argv[2]);
}
