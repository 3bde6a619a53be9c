#pragma once

#include "tests/support/process.h"

/* Runs coldread with @arguments on the commands in @script, and parses its lines of JSON. */
JsonNode *converse(const char *arguments, const char *script, int status);

/* The symbols of the stack that the reply numbered @index shows for a write, a line each. */
char *writer_symbols(JsonNode *replies, guint index);
