/* Private to the ledger. */
#pragma once

void series_free(void *data);
