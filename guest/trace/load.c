#include "guest/trace/loader.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct bpf_map *find_map(const PlanLoader *loader, const char *name)
{
    return bpf_object__find_map_by_name(loader->object, name);
}

int loader_map_fd(const PlanLoader *loader, const char *name)
{
    return bpf_map__fd(find_map(loader, name));
}

struct bpf_program *loader_program(const PlanLoader *loader, unsigned number)
{
    char name[32];
    snprintf(name, sizeof name, TRACE_PROGRAM_PREFIX "%u", number);
    return bpf_object__find_program_by_name(loader->object, name);
}

static bool choose_programs(const PlanLoader *loader)
{
    const TracePlan *plan = loader->plan;
    struct bpf_program *program;
    bpf_object__for_each_program(program, loader->object)
    {
        const char *name = bpf_program__name(program);
        bool for_flight = plan->config.uses_flight && strncmp(name, "flight_", 7) == 0;
        bpf_program__set_autoload(program, for_flight || strcmp(name, "flight_switch") == 0);
    }
    for (unsigned i = 0; i < plan->counts[TRACE_TABLE_SITES]; i++) {
        const TraceSite *site = &loader->sites[i];
        program = loader_program(loader, site->program);
        bpf_program__set_autoload(program, true);
        if (plan->multi && site->kind <= TRACE_SITE_KRETPROBE)
            bpf_program__set_expected_attach_type(program, BPF_TRACE_KPROBE_MULTI);
        if (site->kind < TRACE_SITE_BPF_ENTRY)
            continue;
        bpf_program__set_type(program, BPF_PROG_TYPE_TRACING);
        bpf_program__set_expected_attach_type(
            program, site->kind == TRACE_SITE_BPF_EXIT ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY);
        if (!loader_aim(program, site->target, site->name))
            return false;
    }
    return true;
}

static bool size_maps(const PlanLoader *loader)
{
    const TracePlan *plan = loader->plan;
    const TraceConfig *config = &plan->config;
    const struct {
        const char *name;
        __u32 entries, value_bytes;
    } sizes[] = {
        {"scratch", plan->cpus * config->programs},
        {"probes", plan->counts[TRACE_TABLE_PROBES]},
        {"filters", plan->counts[TRACE_TABLE_FILTERS]},
        {"numbers", plan->counts[TRACE_TABLE_NUMBERS]},
        {"string_sets", plan->string_sets},
        {TRACE_OPEN_CALLS_MAP, plan->open_calls, config->record_bytes},
        {"nests", config->uses_depth ? plan->open_calls : 0},
        {"row_index", config->rows},
        {TRACE_ROWS_MAP, config->rows, trace_row_bytes(config)},
        {TRACE_EVENTS_MAP, config->event_slots, trace_slot_bytes(config)},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        struct bpf_map *map = find_map(loader, sizes[i].name);
        if (!map || (sizes[i].entries && bpf_map__set_max_entries(map, sizes[i].entries)) ||
            (sizes[i].value_bytes && bpf_map__set_value_size(map, sizes[i].value_bytes)))
            return loader_fail("size the maps");
    }
    return true;
}

static int new_string_set(const PlanLoader *loader)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
    return bpf_map_create(BPF_MAP_TYPE_LPM_TRIE, "string_set", sizeof(TraceText), sizeof(__u8),
                          loader->plan->counts[TRACE_TABLE_STRINGS] + 1, &options);
}

static bool fill_string_sets(const PlanLoader *loader)
{
    const __u8 present = 1;
    unsigned count = loader->plan->counts[TRACE_TABLE_STRINGS];
    int sets = loader_map_fd(loader, "string_sets");
    for (unsigned i = 0; i < count;) {
        __u32 set = loader->strings[i].set;
        int trie = new_string_set(loader);
        if (trie < 0)
            return false;
        for (; i < count && loader->strings[i].set == set; i++)
            if (bpf_map_update_elem(trie, &loader->strings[i].text, &present, BPF_ANY))
                return false;
        if (bpf_map_update_elem(sets, &set, &trie, BPF_ANY))
            return false;
    }
    return true;
}

static bool fill_maps(const PlanLoader *loader)
{
    const __u32 *counts = loader->plan->counts;
    const __u8 present = 1;
    int numbers = loader_map_fd(loader, "numbers");
    for (unsigned i = 0; i < counts[TRACE_TABLE_NUMBERS]; i++)
        if (bpf_map_update_elem(numbers, &loader->numbers[i], &present, BPF_ANY))
            return false;
    return loader_fill_array(loader_map_fd(loader, "probes"), loader->probes, sizeof(TraceProbe),
                             counts[TRACE_TABLE_PROBES]) &&
           loader_fill_array(loader_map_fd(loader, "filters"), loader->filters, sizeof(TraceFilter),
                             counts[TRACE_TABLE_FILTERS]) &&
           fill_string_sets(loader);
}

bool loader_load(PlanLoader *loader, const char *path)
{
    TraceConfig config = loader->plan->config;
    config.loader_pid = getpid();
    loader->object = loader_open(path, &config, sizeof config);
    if (!loader->object || !choose_programs(loader) || !size_maps(loader))
        return false;
    int model = new_string_set(loader);
    if (model < 0 || bpf_map__set_inner_map_fd(find_map(loader, "string_sets"), model))
        return loader_fail("make a set of strings");
    if (bpf_object__load(loader->object))
        return loader_fail("load the BPF programs");
    return fill_maps(loader) || loader_fail("fill the maps");
}
