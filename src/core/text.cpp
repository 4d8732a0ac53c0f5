#include "core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/unicode.h"

namespace trimtab {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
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

// Whether the character can reverse the rest of a line.
bool is_direction_control(int code) { return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069); }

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

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

std::string valid_utf8(std::string_view text) {
  if (is_printable_ascii(text)) return std::string(text);
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const std::string_view before = text;
    take_code_point(text) < 0 ? valid.append("\xef\xbf\xbd") : valid.append(before, 0, before.size() - text.size());
  }
  return valid;
}

std::string printable(std::string_view text) {
  if (is_printable_ascii(text)) return std::string(text);
  const std::string valid = valid_utf8(text);
  std::string safe;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view before = rest;
    const int code = take_code_point(rest);
    if (code == '\n') {
      safe += "\\n";
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      safe += fmt::format("\\x{:02x}", code);
    } else if (is_direction_control(code)) {
      safe += fmt::format("\\u{:04x}", code);
    } else {
      safe.append(before, 0, before.size() - rest.size());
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
