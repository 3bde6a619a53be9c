/* The changes that make a scenario smaller or plainer. */
#pragma once

#include "runner/scenario/draft/draft.h"

typedef struct Edit Edit;

/* The Edits of a numbered @draft, the boldest first. Free with g_ptr_array_unref(). */
GPtrArray *edits_list(const Draft *draft);

/* Text that stays the same for an edit while other parts of the draft change. */
const char *edit_key(const Edit *edit);

/* A numbered copy of the @draft that @edit was listed for, with that change. It may not load. */
Draft *edit_apply(const Edit *edit, const Draft *draft);

/* Whether steps and expectations may have needed what @edit takes away, and should go with it. */
gboolean edit_may_orphan(const Edit *edit);
