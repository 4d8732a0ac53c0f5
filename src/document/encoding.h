#pragma once
// Forwards to the headers that declare lower_case and the decoding of Unicode.
#include "core/unicode.h"
#include "document/spellings.h"
