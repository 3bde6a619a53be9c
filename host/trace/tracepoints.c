#include "host/trace/tracepoints.h"
#include "host/base/suggest.h"
#include "host/trace/private.h"

#include <string.h>

/* A line of a format file, and its groups. */
#define FIELD_PATTERN                                                                              \
    "^\\tfield:([ -~]+?) "                                                                         \
    "?(\\w+)(\\[[^];]*\\]|);\\s*offset:(\\d+);\\s*size:(\\d+);\\s*signed:(\\d)"
enum { GROUP_DECLARATION = 1, GROUP_NAME, GROUP_BOUNDS, GROUP_OFFSET, GROUP_SIZE, GROUP_SIGNED };

Signature *signature_of_raw_tracepoint(const Target *target, const char *event, GError **error)
{
    const Types *types = target->types;
    g_autofree char *handler = g_strconcat("btf_trace_", event, NULL);
    g_autofree char *iterator = g_strconcat("__traceiter_", event, NULL);
    guint32 prototype = type_element(types, types_find(types, BTF_KIND_TYPEDEF, handler));
    if (type_kind(types, prototype) != BTF_KIND_FUNC_PROTO) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < symbols_count(target->symbols); i++) {
            const char *name = symbols_nth(target->symbols, i).name;
            if (g_str_has_prefix(name, "__tracepoint_"))
                g_ptr_array_add(names, (char *)name + strlen("__tracepoint_"));
        }
        g_autofree char *hint = suggest_several(event, names);
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "the kernel has no raw tracepoint \"%s\"%s", event, hint);
    }

    /* Only the iterator's parameters have names. The first is the tracer's own. */
    guint32 named = types_find_prototype(types, iterator);
    g_autoptr(GArray) declared = type_parameters(types, named ? named : prototype);
    Signature *signature = signature_new(event);
    for (guint i = 1; i < declared->len; i++) {
        const TypeMember *own = &g_array_index(declared, TypeMember, i);
        parameter_set_type(signature_add(signature, own->name, (i - 1) * WORD_BYTES), types,
                           own->type);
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
        field->type = (ValueType){.kind = VALUE_NUMBER,
                                  .size = size,
                                  .is_signed = match_number(match, GROUP_SIGNED) != 0};
        parameter_declare(field, types, declaration);
    }
}

Signature *signature_of_tracepoint(const Types *types, const char *event, const char *format)
{
    Signature *signature = signature_new(event);
    const char *id = strstr(format, "\nID:");
    signature->event_id = id ? g_ascii_strtoull(id + strlen("\nID:"), NULL, 10) : 0;
    g_autoptr(GRegex) regex = g_regex_new(FIELD_PATTERN, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, format, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        add_field(signature, types, match);
    return signature;
}
