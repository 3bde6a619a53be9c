/* C spells a type from the inside out: pointers go before what has been said, arrays after it. */
#include "host/btf/private.h"
#include "host/btf/value_parts.h"

#define PARAMETERS_MAX 16
#define LAYERS_MAX 256 /* in one name, those of parameters included */

static char *spell(const Types *types, guint32 id, guint *budget);

static const char *keyword_of(const struct btf_type *type)
{
    if (btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type)))
        return "union ";
    if (btf_is_struct(type) || btf_is_fwd(type))
        return "struct ";
    return btf_is_any_enum(type) ? "enum " : "";
}

static void append_parameters(const Types *types, const struct btf_type *function,
                              GString *declarator, guint *budget)
{
    g_string_append(declarator, btf_vlen(function) ? "(" : "(void");
    for (guint i = 0; i < MIN(btf_vlen(function), PARAMETERS_MAX); i++) {
        guint32 id = btf_params(function)[i].type;
        g_autofree char *parameter = id ? spell(types, id, budget) : g_strdup("...");
        g_string_append_printf(declarator, "%s%s", i ? ", " : "", parameter);
    }
    g_string_append_c(declarator, ')');
}

/* Adds one layer of @type, and returns the type inside it; -1 if @type is the innermost. */
static gint64 peel(const Types *types, const struct btf_type *type, GString *qualifiers,
                   GString *declarator, guint *budget)
{
    if ((btf_is_array(type) || btf_is_func_proto(type)) && declarator->str[0] == '*')
        g_string_append_c(g_string_prepend_c(declarator, '('), ')');

    if (btf_is_array(type)) {
        g_string_append_printf(declarator, "[%u]", btf_array(type)->nelems);
        return btf_array(type)->type;
    }
    if (btf_is_ptr(type)) {
        g_string_prepend_c(g_string_prepend(declarator, qualifiers->str), '*');
        g_string_truncate(qualifiers, 0);
    } else if (btf_is_func_proto(type)) {
        append_parameters(types, type, declarator, budget);
    } else if (btf_is_const(type) || btf_is_volatile(type)) {
        const char *word = btf_is_const(type) ? "const " : "volatile ";
        if (!strstr(qualifiers->str, word))
            g_string_append(qualifiers, word);
    } else if (!btf_is_mod(type) && !btf_is_var(type) && !btf_is_func(type)) {
        return -1;
    }
    return type->type;
}

static char *spell(const Types *types, guint32 id, guint *budget)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) declarator = g_string_new(NULL);
    const struct btf_type *type = NULL;
    for (gint64 next = id; next >= 0; next = peel(types, type, text, declarator, budget)) {
        type = types && *budget > 0 && next < types_count(types) ? types_record(types, next) : NULL;
        if (!type)
            break;
        --*budget;
    }

    const char *name = !type               ? "?"
                       : btf_is_void(type) ? "void"
                                           : types_string(types, type->name_off);
    g_string_append(text, type ? keyword_of(type) : "");
    value_append_escaped(text, name, strlen(name));
    g_string_append_printf(text, "%s%s%s", *name ? "" : "{...}",
                           declarator->len && declarator->str[0] != '[' ? " " : "",
                           declarator->str);
    return g_strchomp(g_string_free(text, FALSE));
}

char *type_spell(const Types *types, guint32 id)
{
    guint budget = LAYERS_MAX;
    return spell(types, id, &budget);
}
