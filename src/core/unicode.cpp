#include "core/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "core/text.h"

namespace trimtab {
namespace {

std::string decode_utf16(std::string_view bytes) {
  const std::size_t high = bytes.starts_with("\xfe") ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units.push_back(static_cast<char16_t>((static_cast<unsigned char>(bytes[at + high]) << 8U) |
                                          static_cast<unsigned char>(bytes[at + 1 - high])));
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    return std::string(bytes);
  }
}

// Removes the first character from a text that is not empty, and returns its width.
std::size_t take_character(std::string_view& text) {
  const int code = take_code_point(text);
  return code < 0 ? 1 : utf8proc_charwidth(code);
}

}  // namespace

int take_code_point(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  text.remove_prefix(bytes > 0 ? bytes : 1);
  return bytes > 0 ? code : -1;
}

char32_t from_surrogates(char32_t high, char32_t low) {
  if (high < 0xd800 || high > 0xdbff || low < 0xdc00 || low > 0xdfff) return 0;
  return 0x10000 + ((high - 0xd800) * 0x400) + (low - 0xdc00);
}

std::string decode_unicode(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return decode_utf16(bytes);
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return std::string(bytes);
}

std::optional<EncodingFault> encoding_fault(std::string_view text) {
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos) {
    return EncodingFault{at, "this is a NUL byte: the file is not text, or is UTF-16 without a byte order mark"};
  }
  const std::string valid = valid_utf8(text);
  if (valid == text) return std::nullopt;
  return EncodingFault{static_cast<std::size_t>(std::ranges::mismatch(valid, text).in1 - valid.begin()),
                       "this is not UTF-8 text"};
}

std::string with_unix_line_ends(std::string_view text) {
  std::string converted;
  converted.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) converted.push_back(text[at] == '\r' ? '\n' : text[at]);
  }
  return converted;
}

std::size_t display_width(std::string_view text) {
  if (is_printable_ascii(text)) return text.size();
  std::size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

std::string_view prefix_of_width(std::string_view text, std::size_t columns) {
  std::size_t width = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t taken = text.size() - rest.size();
    width += take_character(rest);
    if (width > columns) return text.substr(0, taken);
  }
  return text;
}

}  // namespace trimtab
