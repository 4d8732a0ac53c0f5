#include "document/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "core/front_end.h"
#include "core/text.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostShown = 100;
// Finding an error's line takes a pass over the file, so a large one that is all errors is not read to its end.
constexpr std::size_t kMostErrors = 1000;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::size_t line_start(std::string_view text, std::size_t offset) { return text.substr(0, offset).rfind('\n') + 1; }

// trimtab.tune makes a config of its arguments and passes that as standard input. Its user has never seen that text.
bool is_unseen(const Position& at) {
  return at.source == nullptr || (at.source->name == "-" && front_end() == FrontEnd::kPythonTune);
}

std::string place_of(const Position& at) {
  if (is_unseen(at)) return "";
  if (at.source->name.empty()) return fmt::format("in '{}': ", shortened(at.source->text));
  return fmt::format("{}:{}:{}: ", at.source->name, at.line, at.column);
}

std::string shown(std::string_view part) {
  std::string text(part);
  std::ranges::replace(text, '\t', ' ');
  return printable(text);
}

// The source line with a caret under the position. Of a long line, only the part around it.
std::string excerpt(const Position& at) {
  constexpr std::size_t kReach = 80;
  if (is_unseen(at) || at.source->name.empty()) return "";
  const std::string_view text = at.source->text;
  const std::size_t offset = offset_of(at);
  std::size_t start = line_start(text, offset);
  const bool cut = offset - start > kReach;
  if (cut) start = offset - kReach;
  while (start < offset && !starts_character(text[start])) ++start;
  const std::string before = (cut ? "..." : "") + shown(text.substr(start, offset - start));
  const std::string after = shown(shortened(text.substr(offset, text.find('\n', offset) - offset), kReach));
  if (before.empty() && after.empty()) return "";
  return fmt::format("\n{:>5} | {}{}\n      | {}^", at.line, before, after, std::string(character_count(before), ' '));
}

}  // namespace

Position position_at(const Source& source, std::size_t offset) {
  const std::string_view before = std::string_view(source.text).substr(0, offset);
  return {.source = &source,
          .line = static_cast<int>(std::ranges::count(before, '\n')) + 1,
          .column = static_cast<int>(character_count(before.substr(line_start(before, offset)))) + 1};
}

std::size_t offset_of(const Position& position) {
  const std::string_view text = position.source->text;
  std::size_t offset = 0;
  for (int line = 1; line < position.line; ++line) {
    const std::size_t end = text.find('\n', offset);
    if (end == std::string_view::npos) return text.size();
    offset = end + 1;
  }
  for (int column = 1; column < position.column && offset < text.size() && text[offset] != '\n'; ++column) {
    ++offset;
    while (offset < text.size() && !starts_character(text[offset])) ++offset;
  }
  return offset;
}

std::string shortened(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && !starts_character(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

const Source& Diagnostics::add_source(std::string name, std::string text) {
  return sources_.emplace_back(Source{std::move(name), std::move(text)});
}

void Diagnostics::error(const Position& at, std::string message, std::string hint) {
  add(errors_, {at, std::move(message), std::move(hint)});
  if (errors_.size() >= kMostErrors) throw_if_errors();
}

void Diagnostics::warn(const Position& at, std::string message, std::string hint) {
  add(warnings_, {at, std::move(message), std::move(hint)});
}

void Diagnostics::missing(const Position& at, std::string message, std::string hint) {
  const auto same = [&at](const Position& other) {
    return at.source != nullptr && other.source == at.source && other.line == at.line && other.column == at.column;
  };
  if (std::ranges::any_of(missing_at_, same)) return;
  if (missing_at_.size() < kMostErrors) missing_at_.push_back(at);
  if (tolerates_missing_) return warn(at, std::move(message), std::move(hint));
  error(at, std::move(message), std::move(hint));
}

void Diagnostics::repeated_key(const Position& at, std::string message, std::string hint) {
  add(errors_, {at, std::move(message), std::move(hint), true});
  if (tolerates_repeated_keys_) tolerate_repeated_keys();
}

void Diagnostics::tolerate_repeated_keys() {
  tolerates_repeated_keys_ = true;
  for (const Diagnostic& error : errors_) {
    if (error.is_repeated_key) warn(error.at, error.message + ", and the later one counts", error.hint);
  }
  std::erase_if(errors_, [](const Diagnostic& error) { return error.is_repeated_key; });
}

void Diagnostics::add(std::vector<Diagnostic>& diagnostics, Diagnostic diagnostic) {
  const auto identity = [](const Diagnostic& one) { return std::tie(one.at.source, one.at.line, one.message); };
  const auto same = [&](const Diagnostic& other) { return identity(other) == identity(diagnostic); };
  if (diagnostics.size() > kMostShown || std::ranges::none_of(diagnostics, same))
    diagnostics.push_back(std::move(diagnostic));
}

std::vector<Diagnostics::Diagnostic> Diagnostics::in_text_order(std::vector<Diagnostic> diagnostics) const {
  const auto rank = [this](const Position& at) {
    const auto source = std::ranges::find_if(sources_, [&at](const Source& one) { return &one == at.source; });
    return std::tuple(source - sources_.begin(), at.line, at.column);
  };
  diagnostics.resize(std::min(diagnostics.size(), kMostShown));
  std::ranges::stable_sort(diagnostics, {}, [&rank](const Diagnostic& diagnostic) { return rank(diagnostic.at); });
  return diagnostics;
}

void Diagnostics::throw_if_errors() const {
  if (errors_.empty()) return;
  std::vector<std::string> rendered;
  for (const auto& [at, message, hint, _] : in_text_order(errors_)) {
    rendered.push_back(printable(place_of(at) + message) + excerpt(at) +
                       (hint.empty() ? "" : "\n  hint: " + printable(hint)));
  }
  if (errors_.size() > kMostShown) {
    rendered.push_back(
        fmt::format("and {}{} more", errors_.size() >= kMostErrors ? "at least " : "", errors_.size() - kMostShown));
  }
  throw InputError(join(rendered, "\n"));
}

std::vector<std::string> Diagnostics::warnings() const {
  std::vector<std::string> rendered;
  for (const auto& [at, message, hint, _] : in_text_order(warnings_)) {
    rendered.push_back(printable(place_of(at) + message + (hint.empty() ? "" : "; " + hint)));
  }
  return rendered;
}

}  // namespace trimtab
