#pragma once
// The cache's record of one run of a step. docs/storage.md describes its stored form.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// How far a sweep was allowed to go. It is no part of the fingerprint, so that a sweep can be extended.
struct Budget {
  std::optional<std::int64_t> trials;  // none: no limit
  std::optional<Millis> time;

  static Budget of(const Spec& spec) { return {spec.limits.trials, spec.limits.time}; }
  static Budget from(const Value& stored) { return {stored["trials"].maybe_int(), stored["time"].maybe_int()}; }
  [[nodiscard]] Value stored() const { return Value::map({{"trials", trials}, {"time", time}}); }
  [[nodiscard]] bool covers(const Budget& other) const;

  friend bool operator==(const Budget&, const Budget&) = default;
};

struct Entry {
  std::string id;  // the hash of all the rest
  std::string fingerprint;
  Budget budget;
  Value ingredients;
  std::vector<NamedText> outputs;  // each with the digest of its tree
  std::string record;              // the digest of a tree with the step's journal, and the log of its best trial
  Value best;                      // {id, attempt, params, value, metrics} of the trial that supplied the outputs

  std::string pipeline;
  std::string step;
  Millis finished = 0;
  Millis duration = 0;
  Millis last_used = 0;  // not in the text: it is the file's modification time

  // Empty when there is no such output.
  [[nodiscard]] std::string digest_of(std::string_view output) const;
  // The digests of all trees and listings that belong to it.
  [[nodiscard]] std::vector<std::string> holdings() const;
};

std::string entry_file_name(const std::string& fingerprint, const Budget& budget);
std::string entry_text(const Entry& entry);
// Nullopt for text that is damaged in any way.
std::optional<Entry> parse_entry(std::string_view text);

// Whether the text is a SHA-256, and so safe in a path.
bool is_digest(std::string_view text);
// Its first digits, for people.
std::string short_digest(std::string_view digest);

}  // namespace trimtab
