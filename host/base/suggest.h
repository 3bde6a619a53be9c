/* Finds what a misspelt word was meant to be. Lists of @candidates end with NULL. */
#pragma once

#include <glib.h>

/* The end of a message about @word: `; did you mean "x"?` if a candidate is near, and else "; " and
 * @otherwise, or "" if that is NULL. Free it with g_free(). */
char *suggest(const char *word, const char *const *candidates, const char *otherwise);

/* The same among a kernel's many like @names: it is stricter, and offers up to three. */
char *suggest_several(const char *name, const GPtrArray *names);

/* The candidate that suggest() would offer, or NULL. */
const char *suggest_nearest(const char *word, const char *const *candidates);

/* Edits needed to turn @a into @b, ignoring case. */
guint suggest_distance(const char *a, const char *b);
