#include "core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace trimtab {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

// The length of the well-formed UTF-8 sequence at the start of `text`, or 0.
std::size_t sequence_length(std::string_view text) {
  const auto byte = [text](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
  }
  return overlong || no_character ? 0 : length;
}

// The number of edits between two words. Swapping two neighbours counts as one, and a change of case as none.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [](unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); };
  std::vector<std::vector<std::size_t>> cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min(std::min(cost[i - 1][j], cost[i][j - 1]) + 1,
                            cost[i - 1][j - 1] + (same(from[i - 1], to[j - 1]) ? 0 : 1));
      if (i > 1 && j > 1 && same(from[i - 1], to[j - 2]) && same(from[i - 2], to[j - 1])) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

// The code point of a three-byte sequence, if it can reverse the rest of a line.
std::optional<unsigned> direction_control(std::string_view sequence) {
  const auto bits = [sequence](std::size_t index) { return static_cast<unsigned char>(sequence[index]) & 0x3fU; };
  const unsigned code = ((bits(0) & 0xfU) << 12U) | (bits(1) << 6U) | bits(2);
  return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ? std::optional(code) : std::nullopt;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  text = without_plus(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (end != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  // Out of range: strtod gives the infinity or the zero that is nearest.
  return error == std::errc() ? number : std::strtod(std::string(text).c_str(), nullptr);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return end == text.end() && error == std::errc() ? std::optional(number) : std::nullopt;
}

std::string format_number(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  if (number == std::round(number) && std::abs(number) < 1e12) return std::to_string(std::llround(number));
  return fmt::format("{:.6g}", number);
}

std::string format_duration(Millis duration) {
  const std::int64_t seconds = duration / 1000;
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (seconds < 1) return fmt::format("{}ms", duration);
  if (minutes < 1) return fmt::format("{:g}s", std::floor(static_cast<double>(duration) / 100) / 10);
  if (hours < 1)
    return seconds % 60 == 0 ? fmt::format("{}m", minutes) : fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return minutes % 60 == 0 ? fmt::format("{}h", hours) : fmt::format("{}h{:02}m", hours, minutes % 60);
  return hours % 24 == 0 ? fmt::format("{}d", hours / 24) : fmt::format("{}d{}h", hours / 24, hours % 24);
}

std::string format_bytes(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "KB", "MB", "GB", "TB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:g} {}", std::round(size * 10) / 10, kUnits.at(unit));
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) joined.append(&part == parts.data() ? "" : separator).append(part);
  return joined;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = sequence_length(text);
    valid.append(length == 0 ? "\xef\xbf\xbd" : text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string safe;
  for (std::size_t at = 0; at < valid.size(); ++at) {
    const auto byte = static_cast<unsigned char>(valid[at]);
    if (byte == '\n') {
      safe += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && static_cast<unsigned char>(valid[at + 1]) < 0xa0) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(valid[++at]));
    } else if (const auto code = byte == 0xe2 ? direction_control(std::string_view(valid).substr(at)) : std::nullopt) {
      safe += fmt::format("\\u{:04x}", *code);
      at += 2;
    } else {
      safe.push_back(valid[at]);
    }
  }
  return safe;
}

std::optional<std::string> closest_word(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestWord = 100;
  if (word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string> closest;
  std::size_t to_beat = (word.size() / 3) + 2;
  for (const std::string& candidate : candidates) {
    const bool abbreviates = word.size() >= 3 && candidate.starts_with(word);
    const std::size_t distance = std::min(edit_distance(word, candidate), abbreviates ? 2 : kLongestWord);
    if (distance < to_beat && distance < std::max(word.size(), candidate.size())) {
      to_beat = distance;
      closest = candidate;
    }
  }
  return closest;
}

}  // namespace trimtab
