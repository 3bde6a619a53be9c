/* Digests of all that goes into a cell, so that a result is resumed only while it still holds. */
#pragma once

#include "kernels/kernel.h"
#include "runner/base/digest.h"
#include "runner/commands/matrix/matrix.h"

/* Its image and config, its boot image, and the modules that the scenarios of @matrix load. */
DigestText fingerprint_kernel(const Matrix *matrix, const Kernel *kernel);

/* Reads each file once, unless it changes. */
typedef struct Fingerprinter Fingerprinter;

/* The result folder @dir is no input where it lies inside an included folder. Borrows
 * @matrix. */
Fingerprinter *fingerprinter_new(const Matrix *matrix, const char *dir);
void fingerprinter_free(Fingerprinter *fingerprinter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fingerprinter, fingerprinter_free)

/* Makes the next fingerprints look at the files again. */
void fingerprinter_refresh(Fingerprinter *fingerprinter);

/* Covers @kernel, from fingerprint_kernel(); the cell's scenario, scheduler, topology and options,
 * with every file that they bring into the guest; coldread's own files; and QEMU. */
DigestText fingerprint_cell(Fingerprinter *fingerprinter, const Cell *cell,
                            const DigestText *kernel);
