#include "agent/reporting/pattern_reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "core/error.h"
#include "core/shell_failure.h"
#include "core/text.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kLongestOutputLine = std::size_t{64} << 10;

// Removes a terminal's control sequences: ESC [, parameters, and one letter or sign.
std::string without_colours(std::string_view line) {
  std::string plain;
  for (std::size_t escape = line.find("\x1b["); escape != std::string_view::npos; escape = line.find("\x1b[")) {
    plain += line.substr(0, escape);
    std::size_t end = escape + 2;
    while (end < line.size() && line[end] >= ' ' && line[end] < '@') ++end;
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return plain.append(line);
}

// A pattern such as `acc=(\S+)` also takes the punctuation after its number.
std::optional<Value> number_in(std::string_view text) {
  text = trim(text);
  text = text.substr(0, text.find_last_not_of(",;:.)]}|%") + 1);
  if (const auto whole = parse_integer(text)) return Value(*whole);
  if (const auto number = parse_number(text)) return Value(*number);
  return std::nullopt;
}

bool is_word_part(unsigned char character) { return std::isalpha(character) != 0 || character == '_'; }
bool is_name_part(unsigned char character) { return std::isalnum(character) != 0 || character == '_'; }

// Whether a name goes on to the left of `start`, as in val_loss, val/loss and top1acc, but not in 0.5loss or ...loss.
bool continues_a_name(std::string_view line, std::size_t start) {
  const auto joins = [&](std::size_t at) {
    return std::string_view("/.-").find(line[at]) != std::string_view::npos && at > 0 && is_name_part(line[at - 1]);
  };
  std::size_t begin = start;
  while (begin > 0 && (is_name_part(line[begin - 1]) || joins(begin - 1))) --begin;
  const std::string_view before = line.substr(begin, start - begin);
  return std::ranges::any_of(before, is_word_part) && !parse_number(before);
}

bool is_within_a_name(std::string_view line, std::size_t start) {
  return start < line.size() && std::isalpha(static_cast<unsigned char>(line[start])) != 0 &&
         continues_a_name(line, start);
}

struct Match {
  std::optional<Value> number;
  std::optional<std::string_view> other_text;  // the first that was no number
};

// The line's last match counts, as after a progress bar that left its line unfinished.
Match best_match(const RE2& regex, std::string_view line) {
  Match best;
  const re2::StringPiece subject(line.data(), line.size());
  std::array<re2::StringPiece, 2> groups;
  const int group_count = std::min(regex.NumberOfCapturingGroups(), 1) + 1;
  int failures = 0;
  for (std::size_t from = 0; from < line.size() && failures < 16;) {
    if (!regex.Match(subject, from, line.size(), RE2::UNANCHORED, groups.data(), group_count)) break;
    const re2::StringPiece& group = groups.at(static_cast<std::size_t>(group_count - 1));
    const std::string_view captured(group.data(), group.size());
    const auto start = static_cast<std::size_t>(groups[0].data() - line.data());
    if (is_within_a_name(line, start)) {
      from = static_cast<std::size_t>(std::ranges::find_if_not(line.substr(start), is_word_part) - line.begin());
      continue;
    }
    auto number = number_in(captured);
    // After a failure the next match may lie inside this one, as in "acc=0.5acc=0.9".
    from = start + (number ? groups[0].size() : 1);
    if (!number) {
      ++failures;
      if (!best.other_text) best.other_text = captured;
    } else {
      best.number = std::move(number);
    }
  }
  return best;
}

}  // namespace

// The name that a pattern spells before its group, such as `loss` in `loss=(\S+)`. It must not be found within a longer
// one, such as val_loss, loss_scale or acc5, unless the pattern itself allows for more on that side.
class PatternName {
 public:
  // With `counts`, digits right after the name are its value, as in Epoch3.
  PatternName(std::string_view pattern, bool counts) : counts_(counts) {
    // One piece of an expression: an escape, a class, flags, a count, a word, or any other sign.
    static const RE2 kPiece(
        R"((\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[a-zA-Z-]*[:)]|\{[\d,]+\}|\w+|\C))");
    // What, standing before the name, matches no part of a longer one.
    static const RE2 kEndsLeft(
        R"((?:^(?:\(\?\w+\))?\^?(?:\.[*+]\??)?|\\[sb][*+]?|\\[^\w./-]|[ ,:;='"<>-]\s[*+]?|[ ,:;='"<>][*+]?|\\d[*+]?\.[*+]\??)$)");
    // What, standing after it, asks for more of a name.
    static const RE2 kOpensRight(
        R"(^(?:[(){?*+/-]|\\[wSd./-]|\.(?:[^*+]|$)|\.[*+]\??\w|\[[^^\]][^\]]*(?:\w-\w|\\w)|\[\w))");
    re2::StringPiece rest(pattern.data(), pattern.size());
    std::string_view name;
    for (re2::StringPiece piece; RE2::Consume(&rest, kPiece, &piece) && piece != "(";) {
      if (piece == "|") return;
      if (is_word_part(piece[0])) name = {piece.data(), piece.size()};
    }
    if (name.size() < 2) return;
    const auto start = static_cast<std::size_t>(name.data() - pattern.data());
    name_ = lower_case(name);
    is_open_left_ = !RE2::PartialMatch(std::string(pattern.substr(0, start)), kEndsLeft);
    is_open_right_ = RE2::PartialMatch(std::string(pattern.substr(start + name.size())), kOpensRight);
  }

  // The line, with the name blotted out wherever it is part of a longer one. Nothing moves.
  [[nodiscard]] std::string hide_longer_names(std::string line) const {
    if (name_.empty()) return line;
    const std::string lower = lower_case(line);
    for (std::size_t at = lower.find(name_); at != std::string::npos; at = lower.find(name_, at + name_.size())) {
      if ((!is_open_left_ && continues_a_name(lower, at)) ||
          (!is_open_right_ && continues_after(std::string_view(lower).substr(at + name_.size()))))
        line.replace(at, name_.size(), name_.size(), '_');
    }
    return line;
  }

 private:
  // Digits belong to the name where a value follows them, as in acc5=0.9 and mAP50-95: 0.4.
  [[nodiscard]] bool continues_after(std::string_view rest) const {
    static const RE2 kLetters(R"(^/?[A-Za-z_])");
    static const RE2 kDigits(R"(^@?\d[\w-]*\s?[=:]\s*[-+.\d])");
    const re2::StringPiece text(rest.data(), rest.size());
    return RE2::PartialMatch(text, kLetters) || (!counts_ && RE2::PartialMatch(text, kDigits));
  }

  std::string name_;  // in lower case; empty if the pattern has none that is certain
  bool is_open_left_ = false;
  bool is_open_right_ = false;
  bool counts_;
};

struct PatternReader::Pattern {
  std::string metric;
  std::unique_ptr<RE2> regex;
  PatternName name;
};

PatternReader::PatternReader(const std::vector<NamedText>& patterns, std::function<void(Finding)> sink)
    : sink_(std::move(sink)) {
  for (const auto& [metric, text] : patterns) {
    auto regex = std::make_unique<RE2>(text, RE2::Quiet);
    if (!regex->ok()) throw InputError("the pattern for '" + metric + "' is no regular expression: " + regex->error());
    patterns_.push_back({.metric = metric, .regex = std::move(regex), .name = PatternName(text, metric == "step")});
  }
}

PatternReader::~PatternReader() = default;

bool PatternReader::empty() const { return patterns_.empty(); }

void PatternReader::feed(Stream stream, std::string_view text) {
  if (patterns_.empty()) return;
  const auto index = static_cast<std::size_t>(stream);
  std::string& line = unfinished_.at(index);
  for (std::size_t end = text.find_first_of("\r\n\b"); end != std::string_view::npos;
       end = text.find_first_of("\r\n\b")) {
    // A terminal's line end is \r\n, and a bar draws over its line after a lone \r or backspaces.
    const bool redraws = text[end] != '\n' && text.substr(end + 1, 1) != "\n";
    read_line(line.append(text.substr(0, end)), std::exchange(is_redrawn_.at(index), redraws) || redraws);
    line.clear();
    if (!redraws && step_.is_null()) shown_ = {};
    text.remove_prefix(end + 1);
  }
  line += text;
  if (line.size() > 2 * kLongestOutputLine) line.erase(0, line.size() - kLongestOutputLine);
}

void PatternReader::finish() {
  for (std::size_t index = 0; index < unfinished_.size(); ++index)
    read_line(std::exchange(unfinished_.at(index), {}), is_redrawn_.at(index));
}

void PatternReader::read_line(std::string_view raw_line, bool is_bar) {
  // The shell's note on a failure quotes the command, which may look like output.
  const bool is_own_note =
      raw_line.starts_with(kShellFailureStart) && raw_line.find(kShellFailureMiddle) < raw_line.size();
  if (raw_line.empty() || is_own_note) return;
  const std::string line = without_colours(raw_line);
  const Value step_before = step_;
  bool names_step = false;
  Value metrics;
  for (const Pattern& pattern : patterns_) {
    if (!RE2::PartialMatch(line, *pattern.regex)) continue;
    const std::string visible = pattern.name.hide_longer_names(line);
    Match match = best_match(*pattern.regex, visible);
    if (match.number && pattern.metric == "step") {
      step_ = std::move(*match.number);
      names_step = true;
    } else if (match.number) {
      metrics.set(pattern.metric, std::move(*match.number));
    } else if (match.other_text) {
      sink_({.remark = "the pattern for '" + pattern.metric + "' matched " + excerpt(*match.other_text) +
                       ", which is not a number"});
    }
  }
  const bool is_new_step = step_ != step_before;
  const bool ends_step = is_new_step && !shown_.is_null();
  if (is_new_step) shown_ = {};
  if (is_new_step && metric_number(step_) < metric_number(step_before)) has_gone_back_ = true;
  // A line without a step that repeats the metric of a line with one, for the first time after the folds, sums them up.
  const auto is_shown = [this](const Member& metric) { return shown_.find(metric.key) != nullptr; };
  const bool repeats = !names_step && !is_bar && steps_share_lines_ && std::ranges::any_of(metrics.members(), is_shown);
  if (names_step && !metrics.is_null()) steps_share_lines_ = true;
  if (repeats && !std::exchange(has_summaries_, true) && has_gone_back_) return sink_(read_report(std::move(metrics)));
  drop_repeats(metrics, is_bar);
  if (metrics.members().empty() && !ends_step) return;
  metrics.set("step", step_);
  sink_(read_report(std::move(metrics)));
}

// Within a step a repeat says nothing. Without steps it would make one, which is right for a new line but not
// for a bar that is drawn again.
void PatternReader::drop_repeats(Value& metrics, bool is_bar) {
  if (metrics.is_null()) return;
  if (is_bar || !step_.is_null())
    std::erase_if(metrics.as_map(), [this](const Member& metric) { return shown_[metric.key] == metric.value; });
  for (const auto& [name, value] : metrics.members()) shown_.set(name, value);
}

}  // namespace trimtab::agent
