/* The signatures of tracepoints: a raw one's from BTF, any other's from its "format" file. */
#include "host/base/suggest.h"
#include "runner/monitors/trace/kernel/private.h"

#include <bpf/btf.h>
#include <string.h>

#define EVENTS_FOLDER "/sys/kernel/tracing/events"

/* A line of a format file, and its groups. */
#define FIELD_PATTERN                                                                              \
    "^\\tfield:([ -~]+?) "                                                                         \
    "?(\\w+)(\\[[^];]*\\]|);\\s*offset:(\\d+);\\s*size:(\\d+);\\s*signed:(\\d)"
enum { GROUP_DECLARATION = 1, GROUP_NAME, GROUP_BOUNDS, GROUP_OFFSET, GROUP_SIZE, GROUP_SIGNED };

static void *no_such(const char *what, const char *name, const GPtrArray *names, GError **error)
{
    g_autofree char *hint = suggest_several(name, names);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the kernel has no %s \"%s\"%s", what, name,
                hint);
    return NULL;
}

static void *no_raw_tracepoint(const Target *target, const char *event, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < symbols_count(target->symbols); i++) {
        const char *name = symbols_nth(target->symbols, i).name;
        if (g_str_has_prefix(name, "__tracepoint_"))
            g_ptr_array_add(names, (char *)name + strlen("__tracepoint_"));
    }
    return no_such("raw tracepoint", event, names, error);
}

Signature *signature_of_raw_tracepoint(Target *target, const char *event, GError **error)
{
    const struct btf *btf = types_btf(target->types);
    g_autofree char *handler = g_strconcat("btf_trace_", event, NULL);
    g_autofree char *iterator = g_strconcat("__traceiter_", event, NULL);
    guint32 pointer = bare_type_id(btf, types_find(target->types, BTF_KIND_TYPEDEF, handler));
    const struct btf_type *type = btf__type_by_id(btf, btf__type_by_id(btf, pointer)->type);
    if (!pointer || !type || !btf_is_func_proto(type))
        return no_raw_tracepoint(target, event, error);

    /* Only the iterator's parameters have names. The first is the tracer's own. */
    const struct btf_type *named = find_prototype(target->types, iterator);
    type = named ? named : type;
    Signature *signature = signature_new(event);
    for (guint i = 1; i < btf_vlen(type); i++) {
        const struct btf_param *declared = &btf_params(type)[i];
        const char *name = btf__name_by_offset(btf, declared->name_off);
        parameter_set_type(signature_add(signature, name, (i - 1) * WORD_BYTES), btf,
                           declared->type);
    }
    return signature;
}

static guint64 match_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_ascii_strtoull(text, NULL, 10);
}

static void add_field(Signature *signature, const Types *types, const GMatchInfo *match)
{
    g_autofree char *declaration = g_match_info_fetch(match, GROUP_DECLARATION);
    g_autofree char *name = g_match_info_fetch(match, GROUP_NAME);
    g_autofree char *bounds = g_match_info_fetch(match, GROUP_BOUNDS);
    guint64 size = match_number(match, GROUP_SIZE);
    Parameter *field = signature_add(signature, name, match_number(match, GROUP_OFFSET));
    if (g_str_has_prefix(name, "common_")) {
        field->unusable = "is hidden from BPF; a tracepoint's own fields begin at index 4";
    } else if (g_str_equal(declaration, "__data_loc char[]")) {
        field->type.kind = VALUE_STRING;
        field->fetch.kind = TRACE_FETCH_DATA_LOC;
        field->fetch.size = sizeof(guint32);
    } else if (*bounds && g_str_equal(declaration, "char")) {
        field->type.kind = VALUE_STRING;
        field->fetch.kind = TRACE_FETCH_CHARS;
        field->fetch.size = MIN(size, TRACE_PATH_BYTES - 1);
    } else if (*bounds || !size || size > WORD_BYTES || strstr(declaration, "_loc ")) {
        field->unusable = "is an array";
    } else {
        field->type = (ValueType){VALUE_NUMBER, size, match_number(match, GROUP_SIGNED) != 0};
        parameter_declare(field, types, declaration);
    }
}

static void *no_tracepoint(Agent *agent, const PolicyPlace *place, GError **error)
{
    g_autofree char *folder = g_build_filename(EVENTS_FOLDER, place->subsystem, NULL);
    g_autoptr(GPtrArray) entries = agent_list(agent, folder, NULL);
    gboolean has_subsystem = entries != NULL;
    if (!entries && !(entries = agent_list(agent, EVENTS_FOLDER, error)))
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(names, ((AgentEntry *)entries->pdata[i])->name);
    return has_subsystem ? no_such("tracepoint", place->name, names, error)
                         : no_such("subsystem of tracepoints", place->subsystem, names, error);
}

Signature *signature_of_tracepoint(Target *target, Agent *agent, const PolicyPlace *place,
                                   GError **error)
{
    g_autofree char *path =
        g_build_filename(EVENTS_FOLDER, place->subsystem, place->name, "format", NULL);
    g_autoptr(GError) failure = NULL;
    g_autofree char *format = agent_read_text(agent, path, &failure);
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return no_tracepoint(agent, place, error);
    if (!format) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    Signature *signature = signature_new(place->name);
    const char *id = strstr(format, "\nID:");
    signature->event_id = id ? g_ascii_strtoull(id + strlen("\nID:"), NULL, 10) : 0;
    g_autoptr(GRegex) regex = g_regex_new(FIELD_PATTERN, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, format, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        add_field(signature, target->types, match);
    return signature;
}
