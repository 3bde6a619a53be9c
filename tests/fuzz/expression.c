#include "host/base/suggest.h"
#include "host/expr/expr.h"
#include "tests/fuzz/guest.h"

#define CANDIDATES_MAX 1000

/* The linker puts this in the place of suggest(), whose search among all of a kernel's names would
 * take nearly all the time. */
__typeof__(suggest) __wrap_suggest, __real_suggest;

char *__wrap_suggest(const char *word, const char *const *candidates, const char *otherwise)
{
    const char *first[CANDIDATES_MAX + 1] = {NULL};
    for (guint i = 0; i < CANDIDATES_MAX && candidates[i]; i++)
        first[i] = candidates[i];
    return __real_suggest(word, first, otherwise);
}

void fuzz_expression(const guint8 *data, size_t size)
{
    static ExprScope *scope;
    if (!scope)
        scope = expr_scope_new(sound_guest()->snapshot->target, ROOT);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ExprResult) result = expr_evaluate(scope, text, &error);
    g_assert(!result != !error);
}
