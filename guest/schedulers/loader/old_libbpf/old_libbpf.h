/* Debian 12's libbpf 1.1 is older than sched_ext. These make up for what it lacks, and each does
 * nothing with a libbpf that needs no help. They print their own errors. */
#pragma once

#include "guest/schedulers/loader/image.h"

#include <bpf/libbpf.h>

static inline bool libbpf_is_before(unsigned minor)
{
    return libbpf_major_version() == 1 && libbpf_minor_version() < minor;
}

/* links.c: struct_ops links, and operations that may sleep. */

/* Call it once, before the rest. */
void links_register_sections(void);

/* As bpf_object__open_mem(). It changes @file. */
struct bpf_object *links_open(char *file, size_t size, const struct bpf_object_open_opts *options);

/* Attaches a loaded struct_ops map, until this process exits. */
bool links_attach(struct bpf_map *map);

/* kfuncs.c: names with a ___suffix, and weak functions whose prototype is not the kernel's. */

bool kfuncs_need_kernel_types(const Image *image);
void kfuncs_resolve(Image *image, const struct btf *kernel);

/* arena.c. */

/* Creates the object's arena if it has one, until this process exits, and points the code
 * at it. */
bool arena_create(Image *image);

/* Keeps libbpf from creating it again. */
void arena_leave_out(struct bpf_object *object);
