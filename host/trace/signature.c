#include "host/trace/private.h"

#include <string.h>

static void parameter_clear(void *pointer)
{
    g_free(((Parameter *)pointer)->name);
}

Signature *signature_new(const char *name)
{
    Signature *signature = g_new0(Signature, 1);
    signature->name = g_strdup(name);
    signature->is_known = TRUE;
    signature->parameters = g_array_new(FALSE, TRUE, sizeof(Parameter));
    g_array_set_clear_func(signature->parameters, parameter_clear);
    return signature;
}

void signature_free(Signature *signature)
{
    g_free(signature->name);
    g_array_unref(signature->parameters);
    g_free(signature);
}

Parameter *signature_add(Signature *signature, const char *name, guint32 offset)
{
    guint index = signature->parameters->len;
    Parameter parameter = {.name = name && *name ? g_strdup(name) : g_strdup_printf("arg%u", index),
                           .fetch.offsets = {offset}};
    g_array_append_val(signature->parameters, parameter);
    return &g_array_index(signature->parameters, Parameter, index);
}

static ValueKind pointer_kind(const char *pointee)
{
    return g_str_equal(pointee, "char")          ? VALUE_STRING
           : g_str_equal(pointee, "file")        ? VALUE_FILE
           : g_str_equal(pointee, "task_struct") ? VALUE_TASK
                                                 : VALUE_POINTER;
}

void parameter_set_type(Parameter *parameter, const Types *types, guint32 type_id)
{
    parameter->types = types;
    parameter->type_id = type_resolve(types, type_id);
    int kind = type_kind(types, type_id);
    guint32 size = type_size(types, type_id);
    const char *element = type_name(types, type_element(types, type_id));
    parameter->unusable = NULL;
    if (kind == BTF_KIND_PTR) {
        parameter->type = (ValueType){.kind = pointer_kind(element), .size = WORD_BYTES};
    } else if (kind == BTF_KIND_ARRAY && g_str_equal(element, "char")) {
        parameter->type = (ValueType){.kind = VALUE_STRING};
        parameter->fetch.kind = TRACE_FETCH_CHARS;
        parameter->fetch.size = size > 0 ? MIN(size, TRACE_PATH_BYTES - 1) : TRACE_PATH_BYTES - 1;
    } else if (size > 0 && size <= WORD_BYTES) {
        parameter->type = (ValueType){
            .kind = VALUE_NUMBER, .size = size, .is_signed = type_is_signed(types, type_id)};
    } else {
        parameter->unusable = parameter->type_id ? "is wider than 64 bits" : "is void";
    }
}

void parameter_declare(Parameter *parameter, const Types *types, const char *declaration)
{
    g_auto(GStrv) words = g_regex_split_simple("[ *]+", declaration, 0, 0);
    const char *last = "", *star = strchr(declaration, '*');
    for (char **word = words; *word; word++)
        if (**word && !g_str_equal(*word, "const") && !g_str_equal(*word, "__user"))
            last = *word;
    gboolean is_signed = !g_strv_contains((const char **)words, "unsigned");
    guint32 id = types_find(types, BTF_KIND_TYPEDEF, last);
    if (star)
        parameter->type = (ValueType){
            .kind = strchr(star + 1, '*') ? VALUE_POINTER : pointer_kind(last), .size = WORD_BYTES};
    else if (g_strv_contains((const char **)words, "long"))
        parameter->type =
            (ValueType){.kind = VALUE_NUMBER, .size = WORD_BYTES, .is_signed = is_signed};
    else if (g_str_equal(last, "int") || g_str_equal(last, "unsigned"))
        parameter->type = (ValueType){.kind = VALUE_NUMBER, .size = 4, .is_signed = is_signed};
    else if (id)
        parameter_set_type(parameter, types, id);
}
