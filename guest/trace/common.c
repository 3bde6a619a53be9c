/* What the tracer's tools share. */
#include "guest/trace/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool loader_fail(const char *what)
{
    fprintf(stderr, "cannot %s: %s\n", what, strerror(errno));
    return false;
}

bool loader_read_file(const char *path, void *out, size_t size)
{
    errno = EPROTO;
    FILE *file = fopen(path, "re");
    bool whole = file && fread(out, size, 1, file) == 1 && fgetc(file) == EOF;
    if (!whole)
        loader_fail("read the plan");
    if (file)
        fclose(file);
    return whole;
}

struct bpf_object *loader_open(const char *path, const void *config, size_t size)
{
    struct bpf_object *object = bpf_object__open_file(path, NULL);
    if (object && bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
                                             config, size) == 0)
        return object;
    loader_fail("open the BPF object");
    return NULL;
}

bool loader_aim(struct bpf_program *program, __u32 target_id, const char *function)
{
    int target = bpf_prog_get_fd_by_id(target_id);
    return (target >= 0 && bpf_program__set_attach_target(program, target, function) == 0) ||
           loader_fail("find a function of the scheduler");
}

bool loader_fill_array(int map, const void *elements, size_t size, unsigned count)
{
    for (__u32 i = 0; i < count; i++)
        if (bpf_map_update_elem(map, &i, (const char *)elements + i * size, BPF_ANY))
            return false;
    return true;
}

char loader_expedite_rcu(char setting)
{
    char before = '0';
    int fd = open("/sys/kernel/rcu_expedited", O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return before;
    if (read(fd, &before, 1) != 1 || pwrite(fd, &setting, 1, 0) != 1)
        before = '0';
    close(fd);
    return before;
}

void loader_say_ready(uint64_t load_ns, uint64_t attach_ns)
{
    printf("ready %" PRIu64 " %" PRIu64 "\n", load_ns / 1000, attach_ns / 1000);
    fflush(stdout);
}
