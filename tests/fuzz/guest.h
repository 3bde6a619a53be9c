/* For the targets that look at a real guest, saved in the snapshot $FUZZ_SNAPSHOT. The guest is
 * opened once, and an input pays only for what it changes. */
#pragma once

#include "host/snapshot/file.h"
#include "tests/fuzz/targets.h"

#define ROOT "workload"

/* For what runs at every read: its branches would only slow the fuzzer and mislead it. */
#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage")))
#else
#define UNTRACED
#endif

/* An input is a list of these. Each target says what the members mean. */
typedef struct {
    guint16 place;
    guint8 offset, kind;
    guint32 bits;
} Damage;

/* The guest as it was saved. */
typedef struct {
    Snapshot *snapshot;
    SnapshotFile *file;
    guint8 **ram; /* each range, unpacked */
} Sound;

const Sound *sound_guest(void);

/* Fills @out from the input, with at most @limit of them, and returns how many. */
guint take_damage(const guint8 *data, size_t size, Damage *out, guint limit);

/* The walkers are the readers of a freeze, and then the sections of a post-mortem. */
guint walker_count(void);
void walk(Target *target, const GArray *registers, const SnapshotNotes *notes, guint walker);

/* Walks the sound guest's kernel, with its RAM read through @backend. */
void walk_through(const MemoryBackend *backend, void *state, const SnapshotManifest *manifest,
                  guint walker);
