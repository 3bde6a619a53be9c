/* Reads TAP 12 to 14 and KTAP, nested by indentation or by kselftest's "# ", as it is printed. The
 * text is untrusted, and the memory that it can take is bounded. */
#pragma once

#include "runner/run/parse/cases.h"

#define TAP_MAX_CASES 100000
#define TAP_MAX_DEPTH 16
#define KSELFTEST_SKIP_STATUS 4

typedef struct TapReader TapReader;

/* @name is the command's. With @is_one_test the command is a test itself, as kselftest has it: its
 * exit code is its result, and whatever TAP it prints are its subtests. */
TapReader *tap_reader_new(const char *name, gboolean is_one_test);
void tap_reader_free(TapReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TapReader, tap_reader_free)

void tap_reader_feed(TapReader *reader, const char *bytes, size_t size);

#define TAP_UNFINISHED (-1)

/* Call it once, with the command's exit code, or TAP_UNFINISHED if it did not exit by itself. The
 * results have at least one case or one problem. */
TestResults *tap_reader_finish(TapReader *reader, int status);
