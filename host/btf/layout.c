#include "host/btf/layout.h"

static gboolean resolve(const Types *types, const FieldSpec *spec, void *slot)
{
    for (guint i = 0; i < G_N_ELEMENTS(spec->names) && spec->names[i]; i++) {
        if (spec->type_name) {
            Field *field = slot;
            *field = types_field(types, spec->type_name, spec->names[i]);
            if (field->present)
                return TRUE;
        } else {
            Constant *constant = slot;
            *constant = types_constant(types, spec->names[i]);
            if (constant->present)
                return TRUE;
        }
    }
    return FALSE;
}

gboolean layout_resolve(const Types *types, const FieldSpec *specs, size_t count, void *layout,
                        GError **error)
{
    for (const FieldSpec *spec = specs; spec < specs + count; spec++) {
        if (resolve(types, spec, (char *)layout + spec->slot) || !spec->required)
            continue;
        const char *type = spec->type_name ? spec->type_name : "";
        return host_fail(error, HOST_ERROR_MISSING, "the kernel's BTF has no %s%s%s", type,
                         *type && *spec->names[0] ? "." : "", spec->names[0]);
    }
    return TRUE;
}
