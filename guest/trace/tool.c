/* `trace OBJECT PLAN` attaches a plan, prints "ready LOAD_US ATTACH_US", and then keeps it
 * attached. The host reads the results from memory. */
#include "guest/loader/tools.h"
#include "guest/system.h"
#include "guest/trace/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS_MAX (1 << 16)

static bool read_plan(PlanLoader *loader, const char *path)
{
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &file) < 0)
        return loader_fail("open the plan");
    const char *bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    const TracePlan *plan = (const TracePlan *)bytes;
    errno = EPROTO;
    if (bytes == MAP_FAILED || (size_t)file.st_size < sizeof *plan ||
        plan->version != TRACE_PLAN_VERSION)
        return loader_fail("read a plan of another version");

    const void *tables[TRACE_TABLES];
    size_t offset = sizeof *plan;
    for (TraceTable table = 0; table < TRACE_TABLES; table++) {
        tables[table] = bytes + offset;
        offset += trace_table_bytes(plan, table);
    }
    *loader = (PlanLoader){.plan = plan,
                           .probes = tables[TRACE_TABLE_PROBES],
                           .filters = tables[TRACE_TABLE_FILTERS],
                           .numbers = tables[TRACE_TABLE_NUMBERS],
                           .strings = tables[TRACE_TABLE_STRINGS],
                           .sites = tables[TRACE_TABLE_SITES]};
    return offset == (size_t)file.st_size || loader_fail("read a plan of the wrong size");
}

/* A task that exits inside a traced function leaves its entry behind. */
static void sweep(int map, unsigned limit)
{
    TraceCall call, next;
    bool more = bpf_map_get_next_key(map, NULL, &next) == 0;
    for (unsigned i = 0; more && i < limit; i++) {
        call = next;
        more = bpf_map_get_next_key(map, &call, &next) == 0;
        if (call.tid > 0 && kill(call.tid, 0) < 0 && errno == ESRCH)
            bpf_map_delete_elem(map, &call);
    }
}

int trace_tool(int argc, char **argv)
{
    PlanLoader loader;
    if (argc != 3 || !read_plan(&loader, argv[2]))
        return 2;
    /* A single kprobe takes two descriptors, and a set of strings one. */
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){.rlim_cur = DESCRIPTORS_MAX, .rlim_max = DESCRIPTORS_MAX});

    char expedited = loader_expedite_rcu('1');
    uint64_t started_ns = now_ns();
    bool ready = loader_load(&loader, argv[1]);
    uint64_t loaded_ns = now_ns();
    ready = ready && loader_attach(&loader);
    uint64_t attached_ns = now_ns();
    loader_expedite_rcu(expedited);
    if (!ready)
        return 1;
    /* Each switch is a sample of the offset between the clocks. */
    enum { NAPS = 8, NAP_US = 200 };
    for (int i = 0; i < NAPS; i++)
        usleep(NAP_US);
    loader_say_ready(loaded_ns - started_ns, attached_ns - loaded_ns);

    while (loader.plan->config.uses_pairs) {
        sleep(1);
        sweep(loader_map_fd(&loader, TRACE_OPEN_CALLS_MAP), loader.plan->open_calls);
        sweep(loader_map_fd(&loader, "nests"), loader.plan->open_calls);
    }
    for (;;)
        pause();
}
