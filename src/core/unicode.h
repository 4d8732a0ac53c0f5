#pragma once
// Text files as editors and shells save them.
#include <optional>
#include <string>
#include <string_view>

namespace trimtab {

// A file's bytes without a byte order mark, and UTF-16 that has one turned into UTF-8. Other bytes stay as they are.
std::string decode_unicode(std::string_view bytes);

struct EncodingFault {
  std::size_t offset = 0;
  std::string message;
};
// The first place at which what decode_unicode gave is not text.
std::optional<EncodingFault> encoding_fault(std::string_view text);

// CRLF and a lone CR become LF.
std::string with_unix_line_ends(std::string_view text);

// The character that a UTF-16 surrogate pair stands for; 0 if the two are no pair.
char32_t from_surrogates(char32_t high, char32_t low);

}  // namespace trimtab
