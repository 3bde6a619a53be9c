#include "guest/schedulers/loader/old_libbpf/old_libbpf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define KNOWN_FROM 2 /* libbpf's minor version */
#define MAP_FLAG_LINK (1U << 13)
#define ATTACH_STRUCT_OPS 44

static int mark_sleepable(struct bpf_program *program, long cookie)
{
    (void)cookie;
    return bpf_program__set_flags(program, bpf_program__flags(program) | BPF_F_SLEEPABLE);
}

void links_register_sections(void)
{
    LIBBPF_OPTS(libbpf_prog_handler_opts, sleepable, .prog_setup_fn = mark_sleepable);
    if (libbpf_is_before(KNOWN_FROM))
        libbpf_register_prog_handler("struct_ops.s+", BPF_PROG_TYPE_STRUCT_OPS, 0, &sleepable);
}

struct bpf_object *links_open(char *file, size_t size, const struct bpf_object_open_opts *options)
{
    if (libbpf_is_before(KNOWN_FROM)) {
        /* Cuts the section's name short where the ELF and the BTF spell it. */
        static const char section[] = ".struct_ops.link";
        for (char *at = file; (at = memmem(at, file + size - at, section, sizeof section)); at++)
            at[strlen(".struct_ops")] = '\0';
    }
    struct bpf_object *object = bpf_object__open_mem(file, size, options);
    if (!object)
        return NULL;

    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        if (bpf_map__type(map) == BPF_MAP_TYPE_STRUCT_OPS)
            bpf_map__set_map_flags(map, bpf_map__map_flags(map) | MAP_FLAG_LINK);
    }
    return object;
}

bool links_attach(struct bpf_map *map)
{
    /* With the link flag, the older libbpf's attachment only fills the map in. */
    if (bpf_map__attach_struct_ops(map) &&
        (!libbpf_is_before(KNOWN_FROM) ||
         bpf_link_create(bpf_map__fd(map), 0, ATTACH_STRUCT_OPS, NULL) >= 0))
        return true;
    fprintf(stderr, "cannot attach %s: %s\n", bpf_map__name(map), strerror(errno));
    return false;
}
