#include "guest/schedulers/loader/loader.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool variables_visit(struct bpf_object *object, bool (*visit)(const Variable *variable, void *data),
                     void *data)
{
    const struct btf *btf = bpf_object__btf(object);
    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        size_t size;
        char *bytes = (char *)bpf_map__initial_value(map, &size);
        const struct btf_type *section = btf__type_by_id(btf, bpf_map__btf_value_type_id(map));
        for (unsigned i = 0; bytes && section && btf_is_datasec(section) && i < btf_vlen(section);
             i++) {
            const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
            Variable variable = {.name = name_of(btf, btf__type_by_id(btf, place->type)),
                                 .bytes = bytes + place->offset,
                                 .size = place->size,
                                 .type = type_of(btf, place->type)};
            if ((size_t)place->offset + place->size <= size && visit(&variable, data))
                return true;
        }
    }
    return false;
}

static bool parse_value(const char *text, const Variable *variable, unsigned long long *out)
{
    int encoding = btf_is_int(variable->type) ? btf_int_encoding(variable->type) : 0;
    if (encoding & BTF_INT_BOOL) {
        *out = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
        return *out || strcmp(text, "false") == 0 || strcmp(text, "0") == 0;
    }

    char *end;
    unsigned spare_bits = 64 - 8 * variable->size;
    bool fits;
    errno = 0;
    if (encoding & BTF_INT_SIGNED) {
        *out = strtoll(text, &end, 0);
        fits = (long long)(*out << spare_bits) >> spare_bits == (long long)*out;
    } else {
        *out = strtoull(text, &end, 0);
        fits = !strchr(text, '-') && *out << spare_bits >> spare_bits == *out;
    }
    return fits && errno == 0 && end != text && *end == '\0';
}

static bool assign(const Variable *variable, const char *setting, const char *text)
{
    unsigned long long value;
    if (!(btf_is_int(variable->type) || btf_is_any_enum(variable->type)) || variable->size == 0 ||
        variable->size > sizeof value) {
        fprintf(stderr, "%s: only integers, enums and booleans can be set\n", setting);
        return false;
    }
    if (!parse_value(text, variable, &value)) {
        fprintf(stderr, "%s: the variable cannot hold that value\n", setting);
        return false;
    }
    memcpy(variable->bytes, &value, variable->size);
    return true;
}

/* @data is a Variable whose name is a whole setting. */
static bool take_if_named(const Variable *variable, void *data)
{
    Variable *wanted = data;
    size_t length = strlen(variable->name);
    if (strncmp(wanted->name, variable->name, length) != 0 || wanted->name[length] != '=')
        return false;
    *wanted = *variable;
    return true;
}

bool settings_apply(struct bpf_object *object, const char *setting)
{
    Variable variable = {.name = setting};
    if (variables_visit(object, take_if_named, &variable))
        return assign(&variable, setting, setting + strlen(variable.name) + 1);
    fprintf(stderr, "%s: the object has no such global variable to set\n", setting);
    return false;
}
