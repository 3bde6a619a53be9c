/* Gets the kernels of some cells into the cache, each in a child process, so that one which crashes
 * or hangs costs only its own cells. Use it before there is any thread. */
#pragma once

#include "runner/base/ui.h"
#include "runner/commands/matrix/fingerprint.h"

typedef struct {
    DigestText fingerprint; /* empty if the kernel cannot be had */
    char problem[1024];
    Verdict verdict; /* of its cells then: `skip` if no source has it, and otherwise `broken` */
} Fetched;

typedef struct Fetch Fetch;

/* @cells is not empty. Sets @signal to the one that interrupted it, or 0. */
Fetch *fetch_kernels(const Matrix *matrix, const GPtrArray *cells, Ui *ui, int *signal,
                     GError **error);
void fetch_free(Fetch *fetch);

/* What became of the kernel of one of those cells. */
const Fetched *fetch_find(const Fetch *fetch, const Cell *cell);
