#include "host/bpf/globals.h"
#include "host/expr/evaluate.h"

/* The offset of the bracket that opens the one just before @end, or -1. */
static gssize find_opening(const char *text, size_t end)
{
    int depth = 0;
    for (gssize at = (gssize)end - 1; at >= 0; at--) {
        depth += (text[at] == ')' || text[at] == ']') - (text[at] == '(' || text[at] == '[');
        if (depth == 0)
            return at;
    }
    return -1;
}

/* The length of the "." or "->" that ends at @end, or 0. */
static size_t selector_before(const char *text, size_t end)
{
    if (end > 0 && text[end - 1] == '.')
        return 1;
    return end > 1 && text[end - 2] == '-' && text[end - 1] == '>' ? 2 : 0;
}

static size_t name_start(const char *text, size_t end)
{
    while (end > 0 && syntax_is_name_char(text[end - 1]))
        end--;
    return end;
}

/* Where the chain of members, indexes and calls that ends at @end begins. */
static size_t chain_start(const char *text, size_t end)
{
    for (;;) {
        while (end > 0 && (text[end - 1] == ')' || text[end - 1] == ']')) {
            gssize opening = find_opening(text, end);
            if (opening < 0)
                return end;
            end = opening;
            if (text[end] == '(')
                break;
        }
        end = name_start(text, end);
        size_t selector = selector_before(text, end);
        if (!selector)
            return end;
        end -= selector;
    }
}

static void add_members(ExprScope *scope, const char *text, size_t end, GPtrArray *names)
{
    size_t start = chain_start(text, end);
    g_autofree char *chain = g_strndup(text + start, end - start);
    g_autoptr(ExprResult) result = expr_type(scope, chain, NULL);
    if (!result)
        return;
    guint32 type = result->type;
    if (type_has_elements(result->types, type))
        type = type_element(result->types, type);
    g_autoptr(GArray) members = type_members(result->types, type);
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(members, TypeMember, i).name);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char **expr_complete(ExprScope *scope, const char *text, size_t *start)
{
    *start = name_start(text, strlen(text));
    const char *prefix = text + *start;
    g_autofree char *before = g_strndup(text, *start);
    size_t selector = selector_before(text, *start);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) globals = selector ? NULL : scope_bpf_globals(scope);
    if (selector) {
        add_members(scope, text, *start - selector, names);
    } else if (g_str_has_suffix(before, "struct ")) {
        g_ptr_array_extend_and_steal(names, types_names(scope->target->types, BTF_KIND_STRUCT));
        g_autoptr(GPtrArray) others = scope->bpf ? bpf_view_all_types(scope->bpf) : NULL;
        for (guint i = 0; others && i < others->len; i++)
            if (types_are_apart_from(others->pdata[i], scope->target->types))
                g_ptr_array_extend_and_steal(names, types_names(others->pdata[i], BTF_KIND_STRUCT));
    } else {
        function_names(names);
        for (guint i = 0; i < globals->len; i++)
            g_ptr_array_add(names, ((BpfGlobal *)globals->pdata[i])->name);
        if (*prefix)
            g_ptr_array_extend(names, (GPtrArray *)scope_symbol_names(scope), NULL, NULL);
    }
    for (guint i = names->len; i-- > 0;)
        if (!g_str_has_prefix(names->pdata[i], prefix))
            g_ptr_array_remove_index_fast(names, i);
    g_ptr_array_sort(names, compare_names);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (guint i = 0; i < names->len; i++)
        if (i == 0 || !g_str_equal(names->pdata[i], names->pdata[i - 1]))
            g_strv_builder_add(words, names->pdata[i]);
    return g_strv_builder_end(words);
}
