/* Joins what a policy says of an argument to what the kernel says of it. */
#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/monitors/trace/plan/compiler.h"

static gboolean add_hop(TraceFetch *fetch, GError **error)
{
    return ++fetch->hops < TRACE_MAX_HOPS ||
           runner_fail(error, RUNNER_ERROR_USAGE, "\"resolve\" may follow at most %d pointers",
                       TRACE_MAX_HOPS - 1);
}

/* Moves @value to one of its members, through any pointers on the way. */
static gboolean step_into(Parameter *value, const Types *kernel, const char *member, GError **error)
{
    const Types *types = value->types ? value->types : kernel;
    TraceFetch *fetch = &value->fetch;
    guint32 id = value->type_id;
    for (; type_kind(types, id) == BTF_KIND_PTR; id = type_element(types, id))
        if (!add_hop(fetch, error))
            return FALSE;
    TypeMember found;
    /* A scheduler has its own copies of the kernel's structs, laid out for some other kernel. */
    if (types != kernel && *type_name(types, id)) {
        guint32 real = types_find(kernel, type_kind(types, id), type_name(types, id));
        if (type_find_member(kernel, real, member, &found)) {
            types = kernel;
            id = real;
        }
    }
    if (!type_find_member(types, id, member, &found)) {
        g_autoptr(GArray) members = type_members(types, id);
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < members->len; i++)
            g_ptr_array_add(names, (char *)g_array_index(members, TypeMember, i).name);
        g_autofree char *hint = suggest_several(member, names);
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s has no member \"%s\"%s", value->name,
                           member, hint);
    }
    char *name = g_strconcat(value->name, ".", member, NULL);
    g_free(value->name);
    value->name = name;
    fetch->offsets[fetch->hops] += found.bit_offset / 8;
    parameter_set_type(value, types, found.type);
    if (found.bit_size)
        value->unusable = "is a bit field";
    return TRUE;
}

static gboolean points_to_anything(const Parameter *value, const Types *types)
{
    if (value->type.kind == VALUE_NUMBER)
        return value->type.size == sizeof(guint64);
    if (value->type.kind != VALUE_POINTER)
        return value->type.kind == VALUE_UNKNOWN;
    return !type_is_composite(types, type_element(types, value->type_id));
}

/* The struct that a value of each kind points to, and the pointer in it that is really fetched. */
static const struct {
    const char *type, *member;
} pointees[] = {
    [VALUE_PATH] = {.type = "path"},
    [VALUE_DENTRY] = {.type = "dentry"},
    [VALUE_BINPRM] = {.type = "linux_binprm", .member = "file"},
    [VALUE_FILENAME] = {.type = "filename", .member = "name"},
};

static const char *pointee_of(ValueKind kind)
{
    return kind < G_N_ELEMENTS(pointees) ? pointees[kind].type : NULL;
}

static gboolean can_be_read_as(const Parameter *value, const Types *types, ValueKind wanted)
{
    gboolean is_plain = value->fetch.kind == TRACE_FETCH_NONE;
    if (wanted == value->type.kind)
        return TRUE;
    if (wanted == VALUE_NUMBER)
        return is_plain;
    if (wanted == VALUE_FD)
        return value->type.kind == VALUE_NUMBER || value->type.kind == VALUE_UNKNOWN;
    if (wanted == VALUE_BUFFER)
        return is_plain && (value->type.kind != VALUE_NUMBER || points_to_anything(value, types));
    return points_to_anything(value, types) ||
           (value->type.kind == VALUE_POINTER &&
            g_strcmp0(type_name(types, type_element(types, value->type_id)), pointee_of(wanted)) ==
                0);
}

/* Follows the pointer to the struct, if what is fetched is a member of that. */
static gboolean reach_member(Parameter *value, const Types *types, ValueKind kind, GError **error)
{
    if (!pointee_of(kind) || !pointees[kind].member)
        return TRUE;
    Field member = types_field(types, pointees[kind].type, pointees[kind].member);
    if (!member.present)
        return runner_fail(error, RUNNER_ERROR_USAGE, "this kernel's struct %s has no member %s",
                           pointees[kind].type, pointees[kind].member);
    if (!add_hop(&value->fetch, error))
        return FALSE;
    value->fetch.offsets[value->fetch.hops] = member.offset;
    return TRUE;
}

/* Settles the type, and with it how much to read. */
static gboolean apply_type(Parameter *value, const Types *types, ValueType wanted, GError **error)
{
    static const TraceFetchKind kinds[] = {
        [VALUE_NUMBER] = TRACE_FETCH_NUMBER,   [VALUE_POINTER] = TRACE_FETCH_NUMBER,
        [VALUE_STRING] = TRACE_FETCH_STRING,   [VALUE_FILE] = TRACE_FETCH_FILE,
        [VALUE_TASK] = TRACE_FETCH_TASK,       [VALUE_PATH] = TRACE_FETCH_PATH,
        [VALUE_DENTRY] = TRACE_FETCH_DENTRY,   [VALUE_BINPRM] = TRACE_FETCH_FILE,
        [VALUE_FILENAME] = TRACE_FETCH_STRING, [VALUE_FD] = TRACE_FETCH_FD,
        [VALUE_BUFFER] = TRACE_FETCH_BUFFER,
    };
    ValueType actual = value->type;
    if (wanted.kind == VALUE_UNKNOWN)
        wanted = actual;
    if (wanted.kind == VALUE_UNKNOWN)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the kernel does not describe %s, so it needs a \"type\"", value->name);
    if (!can_be_read_as(value, value->types ? value->types : types, wanted.kind))
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s is %s%s, not %s", value->name,
                           value_kind_name(actual.kind),
                           actual.kind == VALUE_POINTER ? " to something else" : "",
                           value_kind_name(wanted.kind));
    value->type = wanted;
    if (value->fetch.kind != TRACE_FETCH_NONE)
        return TRUE;
    value->fetch.kind = kinds[wanted.kind];
    value->fetch.size = wanted.kind == VALUE_NUMBER ? wanted.size
                        : wanted.kind == VALUE_FD   ? sizeof(guint32)
                                                    : sizeof(guint64);
    value->fetch.is_signed = wanted.is_signed;
    /* What lies beyond a narrower number is not part of it. */
    if (actual.kind == VALUE_NUMBER && actual.size < value->fetch.size) {
        value->fetch.size = actual.size;
        value->fetch.is_signed = wanted.is_signed && actual.is_signed;
    }
    if (value->fetch.size <= sizeof(guint32)) {
        value->fetch.high = 0;
    } else if (value->is_32_bit && !value->fetch.high) {
        value->fetch.size = sizeof(guint32);
        value->fetch.is_signed &= actual.kind != VALUE_NUMBER || actual.is_signed;
    }
    return reach_member(value, types, wanted.kind, error);
}

static const Parameter *find_parameter(const Signature *signature, const PolicyArg *arg,
                                       GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < signature->parameters->len; i++) {
        const Parameter *parameter = &g_array_index(signature->parameters, Parameter, i);
        if (arg->name ? g_str_equal(arg->name, parameter->name) : arg->index == i)
            return parameter;
        g_ptr_array_add(names, parameter->name);
        g_string_append_printf(list, "%s%u (%s)", i ? ", " : "", i, parameter->name);
    }
    g_autofree char *wanted =
        arg->name ? g_strdup_printf("\"%s\"", arg->name) : g_strdup_printf("%u", arg->index);
    g_autofree char *hint = arg->name ? suggest_several(arg->name, names) : g_strdup("");
    if (signature->is_known)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "%s has no argument %s; it has %s%s",
                    signature->name, wanted, list->len ? list->str : "none", hint);
    else
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "the kernel does not describe %s, so only arguments 0 to %u can be read",
                    signature->name, signature->parameters->len - 1);
    return NULL;
}

static gboolean refine(Parameter *value, const Types *kernel, const PolicyArg *arg, GError **error)
{
    g_auto(GStrv) members =
        g_strsplit(arg->resolve && !value->unusable ? arg->resolve : "", ".", -1);
    for (char **member = members; *member; member++)
        if (!step_into(value, kernel, *member, error))
            return FALSE;
    const Types *types = value->types ? value->types : kernel;
    /* A struct path is usually part of another struct. */
    if (arg->resolve && arg->type.kind == VALUE_PATH && type_is_composite(types, value->type_id) &&
        g_str_equal(type_name(types, value->type_id), "path")) {
        value->type = arg->type;
        value->fetch.in_place = TRUE;
        value->unusable = NULL;
    }
    if (value->unusable)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s %s", value->name, value->unusable);
    return apply_type(value, kernel, arg->type, error);
}

gboolean signature_bind(const Signature *signature, const Types *types, const PolicyArg *arg,
                        gboolean is_result, Parameter *out, GError **error)
{
    const Parameter *found = is_result ? &signature->result : find_parameter(signature, arg, error);
    if (!found)
        return FALSE;
    *out = *found;
    out->name = g_strdup(is_result ? "the return value" : out->name);
    if (refine(out, types, arg, error))
        return TRUE;
    g_prefix_error(error, "in %s, ", signature->name);
    g_clear_pointer(&out->name, g_free);
    return FALSE;
}
