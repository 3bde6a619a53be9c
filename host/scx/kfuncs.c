#include "host/scx/kfuncs.h"

#include <bpf/btf.h>
#include <string.h>

#define TWIN_SUFFIX "_impl"

/* What libbpf says of a function that the object requires, and the verifier of a weak one and of
 * one that is declared as the BTF has it. */
#define COMPLAINTS                                                                                 \
    "(?|'(\\w+)': func_proto \\[\\d+\\] incompatible"                                              \
    "|kfunc '(\\w+)' is referenced but wasn't resolved"                                            \
    "|cannot find function (\\w+)" TWIN_SUFFIX " in BTF)"

static gboolean is_uncallable(const Types *types, const char *name)
{
    const struct btf *btf = types_btf(types);
    guint32 id = types_find(types, BTF_KIND_FUNC, name);
    const struct btf_type *type = id ? btf__type_by_id(btf, btf__type_by_id(btf, id)->type) : NULL;
    if (!type || !btf_is_func_proto(type) || btf_vlen(type) == 0)
        return FALSE;
    const struct btf_type *last = btf__type_by_id(btf, btf_params(type)[btf_vlen(type) - 1].type);
    int pointee = last && btf_is_ptr(last) ? btf__resolve_type(btf, last->type) : 0;
    g_autofree char *twin = g_strconcat(name, TWIN_SUFFIX, NULL);
    return pointee > 0 && (guint32)pointee == types_find(types, BTF_KIND_STRUCT, "bpf_prog_aux") &&
           !g_str_has_suffix(name, TWIN_SUFFIX) && !types_find(types, BTF_KIND_FUNC, twin);
}

char *kfuncs_find_uncallable(const Types *types, const char *errors)
{
    g_autoptr(GRegex) complaint = g_regex_new(COMPLAINTS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(complaint, errors, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        /* An object may add a "___flavour" to the kernel's name, which may have one of its own. */
        char *flavour = g_strrstr(name, "___");
        if (flavour && !types_find(types, BTF_KIND_FUNC, name))
            *flavour = '\0';
        if (is_uncallable(types, name))
            return g_steal_pointer(&name);
    }
    return NULL;
}

guint kfuncs_count_uncallable(const Types *types)
{
    const struct btf *btf = types_btf(types);
    guint count = 0;
    for (guint32 id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        const char *name = btf_is_func(type) ? btf__name_by_offset(btf, type->name_off) : NULL;
        count += name && (strstr(name, "scx_bpf_") || g_str_has_prefix(name, "bpf_iter_scx_")) &&
                 is_uncallable(types, name);
    }
    return count;
}
