#include "runner/base/text.h"
#include "runner/monitors/trace/kernel/private.h"

#include <bpf/btf.h>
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
    Parameter parameter = {name && *name ? g_strdup(name) : g_strdup_printf("arg%u", index),
                           .fetch.offsets = {offset}};
    g_array_append_val(signature->parameters, parameter);
    return &g_array_index(signature->parameters, Parameter, index);
}

guint32 bare_type_id(const struct btf *btf, guint32 type_id)
{
    int id = btf__resolve_type(btf, type_id);
    return id > 0 ? id : 0;
}

static const char *type_name(const struct btf *btf, guint32 type_id)
{
    const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, type_id)->name_off);
    return name ? name : "";
}

static ValueKind pointer_kind(const char *pointee)
{
    return g_str_equal(pointee, "char")          ? VALUE_STRING
           : g_str_equal(pointee, "file")        ? VALUE_FILE
           : g_str_equal(pointee, "task_struct") ? VALUE_TASK
                                                 : VALUE_POINTER;
}

void parameter_set_type(Parameter *parameter, const struct btf *btf, guint32 type_id)
{
    parameter->type_id = bare_type_id(btf, type_id);
    const struct btf_type *type = btf__type_by_id(btf, parameter->type_id);
    gint64 size = btf__resolve_size(btf, parameter->type_id);
    parameter->unusable = NULL;
    if (btf_is_ptr(type)) {
        const char *pointee = type_name(btf, bare_type_id(btf, type->type));
        parameter->type = (ValueType){pointer_kind(pointee), WORD_BYTES};
    } else if (btf_is_array(type) &&
               g_str_equal(type_name(btf, bare_type_id(btf, btf_array(type)->type)), "char")) {
        parameter->type = (ValueType){VALUE_STRING};
        parameter->fetch.kind = TRACE_FETCH_CHARS;
        parameter->fetch.size = size > 0 ? MIN(size, TRACE_PATH_BYTES - 1) : TRACE_PATH_BYTES - 1;
    } else if (size > 0 && size <= WORD_BYTES) {
        gboolean is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED
                                              : btf_is_any_enum(type) && btf_kflag(type);
        parameter->type = (ValueType){VALUE_NUMBER, size, is_signed};
    } else {
        parameter->unusable = parameter->type_id ? "is wider than 64 bits" : "is void";
    }
}

void parameter_declare(Parameter *parameter, const Types *types, const char *declaration)
{
    g_auto(GStrv) words = g_regex_split_simple("[ *]+", declaration, 0, 0);
    const char *last = "", *star = strchr(declaration, '*');
    for (char **word = words; *word; word++)
        if (**word && !g_strv_contains(WORDS("const", "__user"), *word))
            last = *word;
    gboolean is_signed = !g_strv_contains((const char **)words, "unsigned");
    guint32 id = types_find(types, BTF_KIND_TYPEDEF, last);
    if (star)
        parameter->type =
            (ValueType){strchr(star + 1, '*') ? VALUE_POINTER : pointer_kind(last), WORD_BYTES};
    else if (g_strv_contains((const char **)words, "long"))
        parameter->type = (ValueType){VALUE_NUMBER, WORD_BYTES, is_signed};
    else if (g_str_equal(last, "int") || g_str_equal(last, "unsigned"))
        parameter->type = (ValueType){VALUE_NUMBER, 4, is_signed};
    else if (id)
        parameter_set_type(parameter, types_btf(types), id);
}

const struct btf_type *find_prototype(const Types *types, const char *function)
{
    const struct btf *btf = types_btf(types);
    guint32 id = types_find(types, BTF_KIND_FUNC, function);
    const struct btf_type *type = id ? btf__type_by_id(btf, btf__type_by_id(btf, id)->type) : NULL;
    return type && btf_is_func_proto(type) ? type : NULL;
}
