/* The scx project's loaders also set ops.hotplug_seq, so that the kernel sends them back if a CPU
 * came or went after they looked at the topology. Nothing here depends on which CPUs are online. */
#include "guest/schedulers/conventions.h"
#include "guest/schedulers/loader/loader.h"
#include "guest/system.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_DUMP_BYTES 32768

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool conventions_apply_to(const Image *image)
{
    const Elf64_Sym *symbol;
    for (size_t i = 1; (symbol = image_symbol_at(image, i)); i++)
        if (has_prefix(image_symbol_name(image, symbol), CONVENTION_ENUM_PREFIX))
            return true;
    return type_called(image->btf, CONVENTION_EXIT_TYPE, BTF_KIND_STRUCT) != NULL;
}

/* Whether @name is that of an exit record, followed by @suffix. */
static bool belongs_to_exit(const struct btf *btf, const char *name, const char *suffix)
{
    size_t length = strlen(name) - strlen(suffix);
    if (strlen(name) < strlen(suffix) || strcmp(name + length, suffix) != 0)
        return false;
    char *stem = strndup(name, length);
    const struct btf_type *variable = stem ? type_called(btf, stem, BTF_KIND_VAR) : NULL;
    free(stem);
    return variable &&
           strcmp(name_of(btf, type_of(btf, variable->type)), CONVENTION_EXIT_TYPE) == 0;
}

/* An array that is left to the loader has one element, and a section that bears its name. */
static const char *resizable_array(const struct btf *btf, const struct btf_type *section)
{
    if (!btf_is_datasec(section) || btf_vlen(section) != 1)
        return NULL;
    __u32 id = btf_var_secinfos(section)->type;
    const struct btf_type *type = type_of(btf, id);
    if (!btf_is_array(type) || btf_array(type)->nelems != 1)
        return NULL;
    const char *name = name_of(btf, btf__type_by_id(btf, id));
    const char *dot = strrchr(name_of(btf, section), '.');
    return dot && strcmp(dot + 1, name) == 0 ? name : NULL;
}

/* libbpf has a call for this only from version 1.3. */
static bool resize_array(Image *image, __u32 section_id, Elf64_Sym *symbol, __u32 count)
{
    struct btf *btf = image->btf;
    __u32 variable_id = btf_var_secinfos(btf__type_by_id(btf, section_id))->type;
    struct btf_array old = *btf_array(type_of(btf, variable_id));
    int array = btf__add_array(btf, (int)old.index_type, (int)old.type, count);
    __s64 size = array > 0 ? btf__resolve_size(btf, array) : -1;
    Elf_Data *contents = image_symbol_section(image, symbol);
    if (size <= 0 || !contents) {
        fprintf(stderr, "cannot give an array of the object %u elements\n", count);
        return false;
    }
    image_grow(contents, size);
    symbol->st_size = size;
    ((struct btf_type *)btf__type_by_id(btf, variable_id))->type = array;
    struct btf_type *section = (struct btf_type *)btf__type_by_id(btf, section_id);
    section->size = btf_var_secinfos(section)->size = size;
    return true;
}

/* No object says how long its other arrays should be. They are taken to have an element for each
 * CPU; the verifier refuses a program that could reach past that. */
bool conventions_prepare(Image *image)
{
    const __u32 *asked = operations_member(image, "exit_dump_len", sizeof *asked);
    __u32 dump_bytes = asked && *asked ? *asked : DEFAULT_DUMP_BYTES;
    for (__u32 id = 1; id < btf__type_cnt(image->btf); id++) {
        const char *name = resizable_array(image->btf, btf__type_by_id(image->btf, id));
        if (name && !resize_array(image, id, image_symbol(image, name),
                                  belongs_to_exit(image->btf, name, CONVENTION_DUMP_SUFFIX)
                                      ? dump_bytes
                                      : (__u32)libbpf_num_possible_cpus()))
            return false;
    }
    return true;
}

typedef struct {
    const struct btf *own, *kernel;
    const struct btf_type **enums; /* the kernel's that are sched_ext's; the list ends with NULL */
} Filling;

/* An enumerator that the kernel lacks is 0, which is how a scheduler tests for it. */
static bool find_enumerator(const Filling *filling, const char *name, __u64 *value)
{
    *value = 0;
    for (const struct btf_type **at = filling->enums; *at; at++) {
        const struct btf_type *type = *at;
        for (unsigned i = 0; i < btf_vlen(type); i++) {
            __u32 own =
                btf_is_enum(type) ? btf_enum(type)[i].name_off : btf_enum64(type)[i].name_off;
            if (strcmp(btf__name_by_offset(filling->kernel, own), name) != 0)
                continue;
            if (btf_is_enum64(type))
                *value = btf_enum64_value(&btf_enum64(type)[i]);
            else
                *value =
                    btf_kflag(type) ? (__u64)btf_enum(type)[i].val : (__u32)btf_enum(type)[i].val;
            if (btf_is_enum64(type) || type->size < sizeof *value)
                return true;
            fprintf(stderr,
                    "this kernel's BTF has only the lower half of %s; build the kernel with pahole "
                    "1.24 or later, or run the scheduler through its own loader\n",
                    name);
            return false;
        }
    }
    return true;
}

static __u64 dump_length(const struct btf *btf, const char *length_name)
{
    char *name = strndup(length_name, strlen(length_name) - strlen(CONVENTION_DUMP_LENGTH_SUFFIX) +
                                          strlen(CONVENTION_DUMP_SUFFIX));
    const struct btf_type *dump = name ? type_called(btf, name, BTF_KIND_VAR) : NULL;
    free(name);
    __s64 size = dump ? btf__resolve_size(btf, dump->type) : 0;
    return size > 0 ? size : 0;
}

/* Returns true, which ends the visit, on an error. */
static bool fill_variable(const Variable *variable, void *data)
{
    const Filling *filling = data;
    __u64 value;
    if (!btf_is_int(variable->type) || variable->size > sizeof value)
        return false;
    if (has_prefix(variable->name, CONVENTION_ENUM_PREFIX)) {
        if (!find_enumerator(filling, variable->name + strlen("__"), &value))
            return true;
    } else if (convention_counts_cpus(variable->name)) {
        value = libbpf_num_possible_cpus();
    } else if (belongs_to_exit(filling->own, variable->name, CONVENTION_DUMP_LENGTH_SUFFIX)) {
        value = dump_length(filling->own, variable->name);
    } else {
        return false;
    }
    memcpy(variable->bytes, &value, variable->size);
    return false;
}

bool conventions_fill(struct bpf_object *object, const struct btf *kernel)
{
    __u32 type_count = btf__type_cnt(kernel);
    Filling filling = {.own = bpf_object__btf(object),
                       .kernel = kernel,
                       .enums = allocate(type_count, sizeof *filling.enums)};
    for (__u32 id = 1, count = 0; id < type_count; id++) {
        const struct btf_type *type = btf__type_by_id(kernel, id);
        if (btf_is_any_enum(type) && has_prefix(name_of(kernel, type), "scx_"))
            filling.enums[count++] = type;
    }
    bool failed = variables_visit(object, fill_variable, &filling);
    free(filling.enums);
    return !failed;
}
