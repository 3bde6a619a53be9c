#include "host/bpf/verified.h"
#include "host/bpf/private.h"

#define SYMBOL_PREFIX "bpf_prog_"

typedef struct {
    Field aux, instructions, started, symbol;
} VerifiedLayout;

static const FieldSpec verified_fields[] = {
    REQUIRED(VerifiedLayout, aux, "bpf_prog", "aux"),
    REQUIRED(VerifiedLayout, instructions, "bpf_prog_aux", "verified_insns"),
    REQUIRED(VerifiedLayout, started, "bpf_prog_aux", "load_time"),
    OPTIONAL(VerifiedLayout, symbol, "bpf_prog_aux", "ksym.name"),
};

static void verified_clear(VerifiedProgram *program)
{
    g_free(program->name);
}

/* The kernel keeps 15 characters of a name, but all of it in the symbol bpf_prog_TAG_NAME. */
static char *whole_name(const char *symbol, const char *kept)
{
    const char *tag_end = symbol && g_str_has_prefix(symbol, SYMBOL_PREFIX)
                              ? strchr(symbol + strlen(SYMBOL_PREFIX), '_')
                              : NULL;
    const char *name = tag_end && tag_end[1] ? tag_end + 1 : kept && *kept ? kept : "unnamed";
    return g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

GArray *bpf_verified_programs(BpfView *view, guint32 after_id, GError **error)
{
    VerifiedLayout layout;
    if (!LAYOUT_RESOLVE(view->target->types, verified_fields, &layout, error))
        return NULL;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    if (!programs)
        return NULL;

    g_auto(Reader) reader = {.target = view->target};
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(VerifiedProgram));
    g_array_set_clear_func(found, (GDestroyNotify)verified_clear);
    for (guint i = 0; i < programs->len; i++) {
        const BpfProgram *program = programs->pdata[i];
        if (program->id <= after_id)
            continue;
        VirtAddr aux = reader_pointer(&reader, program->addr, layout.aux);
        g_autofree char *symbol =
            layout.symbol.present ? reader_chars(&reader, aux, layout.symbol) : NULL;
        VerifiedProgram verified = {
            .id = program->id,
            .name = whole_name(symbol, program->name),
            .instructions = reader_uint(&reader, aux, layout.instructions),
            .started_ns = reader_uint(&reader, aux, layout.started),
        };
        g_array_append_val(found, verified);
    }
    return reader_check(&reader, error) ? g_steal_pointer(&found) : NULL;
}
