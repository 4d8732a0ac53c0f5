#include "core/unicode.h"

namespace trimtab {
namespace {

void append_utf8(char32_t code, std::string& out) {
  if (code < 0x80) {
    out.push_back(static_cast<char>(code));
    return;
  }
  const unsigned trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  out.push_back(static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing))));
  for (unsigned left = trailing; left-- > 0;) out.push_back(static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3fU)));
}

std::string decode_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0;
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first * 256U) + second : (second * 256U) + first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const char32_t paired = from_surrogates(unit(at), unit(at + 2));
    append_utf8(paired != 0 ? paired : unit(at), text);
    if (paired != 0) at += 2;
  }
  return text;
}

}  // namespace

char32_t from_surrogates(char32_t high, char32_t low) {
  if (high < 0xd800 || high > 0xdbff || low < 0xdc00 || low > 0xdfff) return 0;
  return 0x10000 + ((high - 0xd800) * 0x400) + (low - 0xdc00);
}

std::string decode_unicode(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return decode_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xfe\xff")) return decode_utf16(bytes.substr(2), true);
  if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) && (bytes[0] == 0) == (bytes[2] == 0)) {
    return decode_utf16(bytes, bytes[0] == 0);
  }
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return std::string(bytes);
}

std::string decode_windows_1252(std::string_view bytes) {
  constexpr std::u16string_view kFrom80 = u"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(kFrom80.size() == 32);
  std::string text;
  for (const char character : bytes) {
    const auto byte = static_cast<unsigned char>(character);
    append_utf8(byte >= 0x80 && byte < 0xa0 ? kFrom80[byte - 0x80U] : byte, text);
  }
  return text;
}

std::string with_unix_line_ends(std::string_view text) {
  std::string converted;
  converted.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) converted.push_back(text[at] == '\r' ? '\n' : text[at]);
  }
  return converted;
}

}  // namespace trimtab
