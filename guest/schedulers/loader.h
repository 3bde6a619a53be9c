/* The parts of `coldread-loader scheduler`, which loads a struct_ops object. They print their own
 * errors. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

/* Call it once, before the rest. */
void adapt_libbpf(void);

/* Opens the object at @path, adapted to the libbpf that this program runs with. */
struct bpf_object *adapt_open(const char *path);

/* Takes out of an opened object the operations that it declares and this kernel lacks. False if
 * there are none, or if it implements one. */
bool adapt_to_kernel(struct bpf_object *object);

/* Attaches a loaded struct_ops map, for as long as this process lives. */
bool adapt_attach(struct bpf_map *map);

/* Gives a global variable of an opened object its first value, from "NAME=VALUE". */
bool settings_apply(struct bpf_object *object, const char *setting);
