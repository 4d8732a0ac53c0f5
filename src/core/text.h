#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab {

// A duration, or a moment counted from 1970.
using Millis = std::int64_t;

// These parse the whole text, or give nullopt. parse_number also takes "nan" and "inf" in any case.
std::optional<double> parse_number(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

// Six significant digits, for people: "0.973333", "1e-05", "NaN".
std::string format_number(double number);
// The two largest units: "850ms", "12.5s", "3m20s", "2h05m", "3d4h".
std::string format_duration(Millis duration);
// In powers of 1024: "512 B", "1.5 GB".
std::string format_bytes(std::int64_t bytes);
// "1 trial", "2 trials".
std::string count_of(std::int64_t count, std::string_view noun);

std::string join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);
// Such text needs no decoding, and is nearly all the text that trimtab handles.
bool is_printable_ascii(std::string_view text);
// Changes only ASCII letters.
std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);

// Replaces each byte that is not part of a UTF-8 sequence with U+FFFD.
std::string valid_utf8(std::string_view text);
// Spells out control characters (as \n or \x1b), so that users' text cannot steer a terminal.
std::string printable(std::string_view text);

// The candidate that `word` is probably a misspelling of, if there is one.
std::optional<std::string> closest_word(std::string_view word, std::span<const std::string> candidates);

}  // namespace trimtab
