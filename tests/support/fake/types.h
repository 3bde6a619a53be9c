/* The BTF of a fake kernel. kernel.h gives the syntax of the declarations. */
#pragma once

#include "host/btf/types.h"

typedef struct FakeTypes FakeTypes;

FakeTypes *fake_types_new(void);
void fake_types_add_struct(FakeTypes *fake, const char *name, const char *members);
void fake_types_add_enum(FakeTypes *fake, const char *name, const char *enumerators);
void fake_types_add_percpu(FakeTypes *fake, const char *name, const char *type);
size_t fake_types_size(FakeTypes *fake, const char *name);

/* All that has been declared so far. */
const Types *fake_types_get(FakeTypes *fake);
