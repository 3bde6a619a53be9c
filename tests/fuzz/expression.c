#include "host/expr/expr.h"
#include "tests/fuzz/guest.h"

/* The real search for a near name, among all of a kernel's, would take nearly all the time. */
static const char *first_candidate(G_GNUC_UNUSED const char *word, const char *const *candidates)
{
    return candidates[0];
}

void fuzz_expression(const guint8 *data, size_t size)
{
    static ExprScope *scope;
    if (!scope)
        scope = expr_scope_new(sound_guest()->snapshot->target, ROOT, first_candidate);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ExprResult) result = expr_evaluate(scope, text, &error);
    g_assert(!result != !error);
}
