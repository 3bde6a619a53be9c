/* The parts of `coldread-loader scheduler`, which loads a struct_ops object. They print their own
 * errors. */
#pragma once

#include "guest/schedulers/loader/image.h"

#include <bpf/libbpf.h>

/* operations.c: the object's struct_ops. */

/* The first member called @name of a struct_ops variable, if it has @size bytes; or NULL. */
void *operations_member(const Image *image, const char *name, size_t size);

/* Takes out the members that the object declares and @kernel lacks. It is an error if the object
 * implements one, unless that is optional. The names of the programs that then must not be loaded
 * go to @unused, as an argz vector. */
bool operations_fit(Image *image, const struct btf *kernel, char **unused, size_t *unused_size);

/* settings.c: the global variables of an opened object. */

typedef struct {
    const char *name;
    char *bytes; /* its first value */
    size_t size;
    const struct btf_type *type;
} Variable;

/* Offers each to @visit, until that returns true. Returns whether it did. */
bool variables_visit(struct bpf_object *object, bool (*visit)(const Variable *variable, void *data),
                     void *data);

/* Gives one its first value, from "NAME=VALUE". */
bool settings_apply(struct bpf_object *object, const char *setting);

/* conventions.c: what every loader does for an object that is built with the scx project's headers.
 */

bool conventions_apply_to(const Image *image);

/* Sizes the arrays that are left to the loader. */
bool conventions_prepare(Image *image);

/* Fills in the enumerators of @kernel, the number of CPUs and the length of the dump. */
bool conventions_fill(struct bpf_object *object, const struct btf *kernel);
