#pragma once
// Text files as editors and shells save them.
#include <string>
#include <string_view>

namespace trimtab {

// A file's bytes without a byte order mark, and UTF-16 turned into UTF-8. Other bytes are left as they are.
std::string decode_unicode(std::string_view bytes);

// For text that is not UTF-8: what Windows programs write in western Europe and the Americas.
std::string decode_windows_1252(std::string_view bytes);

// CRLF and a lone CR become LF.
std::string with_unix_line_ends(std::string_view text);

// The character that a UTF-16 surrogate pair stands for; 0 if the two are no pair.
char32_t from_surrogates(char32_t high, char32_t low);

}  // namespace trimtab
