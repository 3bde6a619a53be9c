#include "guest/schedulers/loader.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *bytes;
    size_t size;
    const struct btf_type *type;
} Variable;

static bool find_in_map(const struct btf *btf, struct bpf_map *map, const char *name,
                        size_t name_length, Variable *out)
{
    size_t size;
    char *bytes = (char *)bpf_map__initial_value(map, &size);
    const struct btf_type *section = btf__type_by_id(btf, bpf_map__btf_value_type_id(map));
    if (!bytes || !section || !btf_is_datasec(section))
        return false;

    for (int i = 0; i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
        const struct btf_type *variable = btf__type_by_id(btf, place->type);
        const char *own_name = btf__name_by_offset(btf, variable->name_off);
        if (strlen(own_name) != name_length || strncmp(own_name, name, name_length) != 0 ||
            (size_t)place->offset + place->size > size)
            continue;
        *out = (Variable){.bytes = bytes + place->offset,
                          .size = place->size,
                          .type = btf__type_by_id(btf, btf__resolve_type(btf, variable->type))};
        return true;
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
    if (!variable->type || !(btf_is_int(variable->type) || btf_is_any_enum(variable->type)) ||
        variable->size == 0 || variable->size > sizeof value) {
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

bool settings_apply(struct bpf_object *object, const char *setting)
{
    const struct btf *btf = bpf_object__btf(object);
    size_t name_length = strcspn(setting, "=");
    struct bpf_map *map;
    Variable variable;

    bpf_object__for_each_map(map, object)
    {
        if (btf && setting[name_length] && find_in_map(btf, map, setting, name_length, &variable))
            return assign(&variable, setting, setting + name_length + 1);
    }
    fprintf(stderr, "%s: the object has no such global variable to set\n", setting);
    return false;
}
