/* struct sched_ext_ops gains members with most releases, and an object declares all that its own
 * kernel had. */
#include "guest/schedulers/loader/loader.h"
#include "guest/system.h"

#include <argz.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const sections[] = {".struct_ops.link", ".struct_ops", "?.struct_ops.link",
                                       "?.struct_ops"};

/* The scx project's loaders do without these on a kernel that lacks them. */
static const char *const optional[] = {"cgroup_set_bandwidth", "cgroup_set_idle", "sub_attach",
                                       "sub_detach"};

/* The BTF id of struct_ops variable number @index, or 0. */
static __u32 nth_variable(const Image *image, unsigned index)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const struct btf_type *section = type_called(image->btf, sections[i], BTF_KIND_DATASEC);
        if (section && index < btf_vlen(section))
            return btf_var_secinfos(section)[index].type;
        index -= section ? btf_vlen(section) : 0;
    }
    return 0;
}

/* NULL unless it is a struct, and is all there. */
static char *variable_bytes(const Image *image, __u32 id)
{
    const struct btf_type *type = type_of(image->btf, id);
    if (!btf_is_struct(type))
        return NULL;
    const char *name = name_of(image->btf, btf__type_by_id(image->btf, id));
    return image_symbol_bytes(image, image_symbol(image, name), type->size);
}

void *operations_member(const Image *image, const char *name, size_t size)
{
    __u32 id;
    for (unsigned i = 0; (id = nth_variable(image, i)); i++) {
        const struct btf_type *type = type_of(image->btf, id);
        const struct btf_member *member = member_called(image->btf, type, name);
        char *bytes = variable_bytes(image, id);
        if (member && bytes && btf__resolve_size(image->btf, member->type) == (__s64)size &&
            member->offset / 8 + size <= type->size)
            return bytes + member->offset / 8;
    }
    return NULL;
}

typedef struct {
    const char *bytes;
    const Elf64_Sym *program;
} Slot;

static bool empty_slot(const Reference *reference, void *data)
{
    Slot *slot = data;
    if (reference->bytes == slot->bytes)
        slot->program = reference->symbol;
    return reference->bytes == slot->bytes;
}

static bool is_optional(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (strcmp(optional[i], name) == 0)
            return true;
    return false;
}

static bool leave_out(Image *image, const char *name, const char *bytes, char **unused,
                      size_t *unused_size)
{
    Slot slot = {.bytes = bytes};
    image_settle(image, empty_slot, &slot);
    if (slot.program && !is_optional(name)) {
        fprintf(stderr, "this kernel has no ops.%s, which the object implements\n", name);
        return false;
    }
    fprintf(stderr, "this kernel has no ops.%s; leaving it out\n", name);
    return !slot.program ||
           argz_add(unused, unused_size, image_symbol_name(image, slot.program)) == 0;
}

/* Gives the variable @id a new struct, with only the members of its own that the kernel has. */
static bool fit_variable(Image *image, __u32 id, const struct btf *kernel, char **unused,
                         size_t *unused_size)
{
    struct btf *btf = image->btf;
    const char *bytes = variable_bytes(image, id);
    const struct btf_type *known =
        bytes ? type_called(kernel, name_of(btf, type_of(btf, id)), BTF_KIND_STRUCT) : NULL;
    if (!known)
        return true;

    int fitted = btf__add_struct(btf, name_of(kernel, known), type_of(btf, id)->size);
    bool ok = fitted > 0;
    /* Each addition moves the types. */
    for (unsigned i = 0; ok && i < btf_vlen(type_of(btf, id)); i++) {
        struct btf_member own = btf_members(type_of(btf, id))[i];
        const char *name = btf__name_by_offset(btf, own.name_off);
        const struct btf_member *theirs = member_called(kernel, known, name);
        ok = theirs ? btf__add_field(btf, btf__name_by_offset(kernel, theirs->name_off),
                                     (int)own.type, own.offset, 0) == 0
                    : leave_out(image, name, bytes + own.offset / 8, unused, unused_size);
    }
    if (ok)
        ((struct btf_type *)btf__type_by_id(btf, id))->type = fitted;
    return ok;
}

bool operations_fit(Image *image, const struct btf *kernel, char **unused, size_t *unused_size)
{
    __u32 id;
    for (unsigned i = 0; (id = nth_variable(image, i)); i++)
        if (!fit_variable(image, id, kernel, unused, unused_size))
            return false;
    return true;
}
