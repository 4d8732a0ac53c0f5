#pragma once
// Unicode text: as editors and shells save it, and as terminals show it. Nothing here depends on the locale.
#include <optional>
#include <string>
#include <string_view>

namespace trimtab {

// Removes the first character from a text that is not empty, and returns its code point. Where the text does not begin
// with well-formed UTF-8, removes one byte and returns -1.
int take_code_point(std::string_view& text);

// A file's bytes without a byte order mark, and UTF-16 that has one turned into UTF-8. Other bytes stay as they are.
std::string decode_unicode(std::string_view bytes);

// Where a file stops being text, and a message that tells the user why.
struct EncodingFault {
  std::size_t offset = 0;
  std::string message;
};
// The first NUL or invalid UTF-8 in a text that decode_unicode returned.
std::optional<EncodingFault> encoding_fault(std::string_view text);

// CRLF and a lone CR become LF.
std::string with_unix_line_ends(std::string_view text);

// The character that a UTF-16 surrogate pair stands for; 0 if the two are no pair.
char32_t from_surrogates(char32_t high, char32_t low);

// The terminal columns that UTF-8 text takes: two for a wide character, none for a combining mark, and one for a byte
// that is not UTF-8.
std::size_t display_width(std::string_view text);
// The longest beginning of the text that fits into these columns. A character keeps its combining marks.
std::string_view prefix_of_width(std::string_view text, std::size_t columns);

}  // namespace trimtab
