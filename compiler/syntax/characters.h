// Source text as editors save it, and as it is pasted from papers.
#pragma once

#include "compiler/support/source.h"

namespace bnm {

// Drops a byte-order mark and ends every line with a line feed. Throws a CompileError unless it is UTF-8.
void settle_encoding(Source& source);

// Outside strings, puts the ASCII character for each typographic one, so that every column stays.
std::string plain_characters(std::string_view text);

}  // namespace bnm
