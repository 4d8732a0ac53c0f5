#include "pipeline/differences.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "core/json.h"
#include "core/text.h"
#include "pipeline/entry.h"
#include "store/content_hash.h"

namespace trimtab {
namespace {

constexpr std::size_t kMostLinesPerIngredient = 10;

// Each path, with its hash and the mark of its kind.
std::map<std::string_view, std::string_view> parse_listing(std::string_view text) {
  std::map<std::string_view, std::string_view> entries;
  for (std::size_t end = text.find('\0'); end != std::string_view::npos && end > kHashLength; end = text.find('\0')) {
    entries.emplace_hint(entries.end(), text.substr(kHashLength + 1, end - kHashLength - 1),
                         text.substr(0, kHashLength + 1));
    text.remove_prefix(end + 1);
  }
  return entries;
}

std::string change_of_file(std::string_view before, std::string_view after) {
  if (before.substr(0, kHashLength) != after.substr(0, kHashLength)) {
    return fmt::format("changed ({} -> {})", short_digest(before), short_digest(after));
  }
  if (before.back() == '-' && after.back() == 'x') return "became executable";
  return before.back() == 'x' && after.back() == '-' ? "is no longer executable" : "is another kind of file now";
}

void keep_first(std::vector<std::string>& lines, std::size_t most) {
  if (lines.size() <= most) return;
  const std::size_t rest = lines.size() - most;
  lines.resize(most);
  lines.push_back(fmt::format("and {} more", rest));
}

// Walks two sets of ingredients side by side, and collects a line for each difference.
class IngredientComparison {
 public:
  IngredientComparison(const Value& paths, const ListingSource& listings) : paths_(paths), listings_(listings) {}

  std::vector<std::string> of(const Value& before, const Value& after) {
    for_each_key(before, after, [&](const std::string& key, const Value* old, const Value* now) {
      if (now != nullptr && now->is_null()) return;
      if (key == "inputs") {
        compare_inputs(before[key], after[key]);
      } else if (key == "code") {
        compare_folders(key, "", before[key], after[key]);
      } else if (key == "fingerprint") {
        compare_printed(before[key], after[key]);
      } else {
        compare(key, old, now);
      }
    });
    return std::move(lines_);
  }

 private:
  template <typename Visit>
  static void for_each_key(const Value& before, const Value& after, const Visit& visit) {
    for (const auto& [key, now] : after.members()) visit(key, before.find(key), &now);
    for (const auto& [key, old] : before.members()) {
      if (after.find(key) == nullptr) visit(key, &old, nullptr);
    }
  }

  static std::string shown(const Value* value, const Value* other) {
    if (value == nullptr) return "(not set)";
    const bool looks_alike = other != nullptr && to_text(*value) == to_text(*other);
    return looks_alike || *value == "" ? to_json(*value) : to_text(*value);
  }

  void compare(const std::string& path, const Value* before, const Value* after) {
    if (before != nullptr && after != nullptr && to_json(*before) == to_json(*after)) return;
    const std::size_t lines_before = lines_.size();
    if ((before == nullptr || before->is_map()) && (after == nullptr || after->is_map())) {
      for_each_key(
          before != nullptr ? *before : Value(), after != nullptr ? *after : Value(),
          [&](const std::string& key, const Value* old, const Value* now) { compare(path + "." + key, old, now); });
    }
    if (lines_.size() > lines_before) return;
    lines_.push_back(fmt::format("{}: {} -> {}", path, shown(before, after), shown(after, before)));
  }

  void compare_inputs(const Value& before, const Value& after) {
    for_each_key(before, after, [this](const std::string& name, const Value* old, const Value* now) {
      if (now != nullptr && now->is_null()) return;
      const std::string path = name.starts_with("steps.") ? name : "inputs." + name;
      const auto is_value = [](const Value* input) { return input == nullptr || input->find("value") != nullptr; };
      if (is_value(old) && is_value(now)) {
        compare(path, old != nullptr ? old->find("value") : nullptr, now != nullptr ? now->find("value") : nullptr);
      } else if (is_value(old) || is_value(now)) {
        const auto brief = [&](const Value* input) {
          return is_value(input) ? shown(input != nullptr ? input->find("value") : nullptr, nullptr) : "(a path)";
        };
        lines_.push_back(fmt::format("{}: {} -> {}", path, brief(old), brief(now)));
      } else {
        compare_paths(path, paths_[name].string_or_empty(), *old, *now);
      }
    });
  }

  void compare_paths(const std::string& path, const std::string& where, const Value& before, const Value& after) {
    if (before == after) return;
    if (before["kind"] != after["kind"]) return compare(path, before.find("kind"), after.find("kind"));
    if (after["files"].is_string())
      return compare_folders(path, where.ends_with('/') ? where : where + "/", before, after);
    const auto marked = [](const Value& file) {
      return file["sha256"].string_or_empty() + (file["executable"].is_true() ? "x" : "-");
    };
    lines_.push_back(fmt::format("{}: {} {}", path, where, change_of_file(marked(before), marked(after))));
  }

  void compare_folders(const std::string& path, const std::string& prefix, const Value& before, const Value& after) {
    if (before == after) return;
    const std::string old_digest = before["files"].string_or_empty();
    const std::string new_digest = after["files"].string_or_empty();
    const auto old_text = listings_(old_digest);
    const auto new_text = listings_(new_digest);
    if (!old_text || !new_text) {
      return lines_.push_back(
          fmt::format("{} changed ({} -> {})", path, short_digest(old_digest), short_digest(new_digest)));
    }
    for (const std::string& line : listing_differences(*old_text, *new_text, kMostLinesPerIngredient, prefix)) {
      lines_.push_back(fmt::format("{}: {}", path, line));
    }
  }

  void compare_printed(const Value& before, const Value& after) {
    if (before["sha256"] == after["sha256"]) return;
    std::vector<std::string> changes;
    const auto add_missing = [&changes](const Value& from, const Value& among, std::string_view verb) {
      const std::vector<std::string> lines = among["lines"].strings();
      const std::set<std::string> others(lines.begin(), lines.end());
      for (const std::string& line : from["lines"].strings()) {
        if (!others.contains(line)) changes.push_back(fmt::format("fingerprint: {} {}", verb, line));
      }
    };
    add_missing(before, after, "no longer prints");
    keep_first(changes, kMostLinesPerIngredient);
    add_missing(after, before, "now prints");
    keep_first(changes, 2 * kMostLinesPerIngredient);
    if (changes.empty()) changes.emplace_back("fingerprint: its output changed");
    lines_.insert(lines_.end(), changes.begin(), changes.end());
  }

  const Value& paths_;
  const ListingSource& listings_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> listing_differences(std::string_view before, std::string_view after, std::size_t most,
                                             const std::string& prefix) {
  const auto old_files = parse_listing(before);
  const auto new_files = parse_listing(after);
  std::vector<std::string> lines;
  for (const auto& [path, now] : new_files) {
    const auto old = old_files.find(path);
    if (old != old_files.end() && old->second == now) continue;
    lines.push_back(prefix + valid_utf8(path) + " " +
                    (old == old_files.end() ? "was added" : change_of_file(old->second, now)));
  }
  for (const auto& [path, old] : old_files) {
    if (!new_files.contains(path)) lines.push_back(prefix + valid_utf8(path) + " was removed");
  }
  keep_first(lines, most);
  return lines;
}

std::vector<std::string> ingredient_differences(const Value& before, const Value& after, const Value& paths,
                                                const ListingSource& listings) {
  return IngredientComparison(paths, listings).of(before, after);
}

}  // namespace trimtab
