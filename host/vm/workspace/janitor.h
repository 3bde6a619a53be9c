/* A child that removes some folders when this process ends, however it does. */
#pragma once

#include "host/base/error.h"

typedef struct Janitor Janitor;

/* @folders ends with NULL. They need not exist yet. */
Janitor *janitor_new(const char *const *folders, GError **error);

/* Removes the folders now. */
void janitor_free(Janitor *janitor);
