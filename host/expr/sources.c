#include "host/expr/sources.h"

struct TypeSources {
    BpfView *bpf;
    Types *kernel;
    GPtrArray *others;
    GHashTable *derived; /* by base */
};

TypeSources *type_sources_new(const Types *kernel, BpfView *bpf, GError **error)
{
    Types *derived = types_new_derived(kernel, error);
    if (!derived)
        return NULL;
    TypeSources *sources = g_new(TypeSources, 1);
    *sources = (TypeSources){
        .bpf = bpf,
        .kernel = derived,
        .derived = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)types_free)};
    return sources;
}

void type_sources_free(TypeSources *sources)
{
    g_hash_table_unref(sources->derived);
    g_clear_pointer(&sources->others, g_ptr_array_unref);
    types_free(sources->kernel);
    g_free(sources);
}

Types *type_sources_kernel(const TypeSources *sources)
{
    return sources->kernel;
}

Types *type_sources_derive(TypeSources *sources, const Types *base)
{
    Types *derived = g_hash_table_lookup(sources->derived, base);
    if (!derived) {
        /* This fails only for want of memory, like any of GLib's allocations. */
        derived = types_new_derived(base, NULL);
        g_assert(derived);
        g_hash_table_insert(sources->derived, (void *)base, derived);
    }
    return derived;
}

const GPtrArray *type_sources_others(TypeSources *sources)
{
    if (!sources->others)
        sources->others = sources->bpf ? bpf_view_all_types(sources->bpf) : g_ptr_array_new();
    return sources->others;
}

guint32 type_sources_find(TypeSources *sources, int kind, const char *name, Types **types)
{
    guint32 id = types_find(sources->kernel, kind, name);
    if (id)
        *types = sources->kernel;
    for (guint i = 0; !id && i < type_sources_others(sources)->len; i++) {
        id = types_find(sources->others->pdata[i], kind, name);
        if (id)
            *types = type_sources_derive(sources, sources->others->pdata[i]);
    }
    return id;
}
