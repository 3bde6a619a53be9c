/* coldread-loader witness OBJECT PLACE...
 *
 * Attaches the witness (see witness.h), prints a line, and keeps it attached until it is killed.
 * Meanwhile it reports the programs that are loaded (see stopwatch.h). */
#include "guest/schedulers/witness.h"
#include "guest/loader/tools.h"
#include "guest/schedulers/stopwatch.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int set_places(const struct bpf_object *object, char **places)
{
    struct witness_record *record = calloc(1, sizeof *record);
    const struct bpf_map *map = bpf_object__find_map_by_name(object, WITNESS_MAP);
    __u32 first = 0;
    int result = -1;
    if (record && map) {
        for (int i = 0; i < WITNESS_PLACES; i++)
            record->places[i] = strtoull(places[i], NULL, 0);
        result = bpf_map__update_elem(map, &first, sizeof first, record, sizeof *record, 0);
    }
    free(record);
    return result;
}

int witness_tool(int argc, char **argv)
{
    if (argc != 2 + WITNESS_PLACES) {
        fprintf(stderr, "usage: %s OBJECT PLACE...\n", argv[0]);
        return 2;
    }
    struct bpf_object *object = bpf_object__open(argv[1]);
    if (!object || bpf_object__load(object) != 0 || set_places(object, argv + 2) != 0 ||
        !bpf_program__attach(bpf_object__next_program(object, NULL))) {
        fprintf(stderr, "%s\n", strerror(errno));
        return 1;
    }
    struct perf_buffer *stopwatch = stopwatch_start();
    puts("attached");
    fflush(stdout);
    if (stopwatch)
        stopwatch_report(stopwatch);
    return pause();
}
