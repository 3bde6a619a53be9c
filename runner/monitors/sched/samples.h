/* The scheduler's global variables as metrics of the machine, called scheduler.NAME. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/monitors/sched/attach/attacher.h"

#define SAMPLES_PREFIX "scheduler."

typedef struct Samples Samples;

Samples *samples_new(Ledger *ledger);
void samples_free(Samples *samples);

/* Declares the metric for a variable or a part of one, unless that has been done. */
void samples_add(Samples *samples, const char *path);

/* Copies the values from the frozen guest. @attachment is the attached scheduler, or NULL. */
void samples_read(Samples *samples, const Attacher *attacher, const Attachment *attachment);

/* Puts what was read in the ledger. */
void samples_fold(Samples *samples);

/* An object of the values last read. */
void samples_write(const Samples *samples, JsonOut *out, const char *key);
