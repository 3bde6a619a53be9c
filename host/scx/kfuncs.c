#include "host/scx/kfuncs.h"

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
    g_autoptr(GArray) parameters = type_parameters(types, types_find_prototype(types, name));
    guint32 last =
        parameters->len ? g_array_index(parameters, TypeMember, parameters->len - 1).type : 0;
    g_autofree char *twin = g_strconcat(name, TWIN_SUFFIX, NULL);
    return type_kind(types, last) == BTF_KIND_PTR &&
           g_str_equal(type_name(types, type_element(types, last)), "bpf_prog_aux") &&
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
    g_autoptr(GPtrArray) names = types_names(types, BTF_KIND_FUNC);
    guint count = 0;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        count += (strstr(name, "scx_bpf_") || g_str_has_prefix(name, "bpf_iter_scx_")) &&
                 is_uncallable(types, name);
    }
    return count;
}
