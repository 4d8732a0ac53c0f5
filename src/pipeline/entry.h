#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/field_list.h"
#include "core/spec.h"

namespace trimtab {

// How far a sweep was allowed to go. The budget is no part of the fingerprint, so that a sweep can be extended.
struct Budget {
  std::optional<std::int64_t> trials;  // none: no limit
  std::optional<Millis> time;
  std::optional<std::int64_t> runs;
  std::optional<std::int64_t> patience;
  std::optional<double> target;  // with its sign turned where the goal is to minimize, so that more goes further

  static Budget of(const Spec& spec);
  [[nodiscard]] Value stored() const;
  // Whether no limit is tighter than the other budget's.
  [[nodiscard]] bool covers(const Budget& other) const;

  friend bool operator==(const Budget&, const Budget&) = default;
};
void fields(Of<Budget> auto& it, auto field) {
  field("trials", it.trials);
  field("time", it.time);
  // An entry's id is a hash of its fields, so these are written only where they are set.
  constexpr bool kIsRead = !std::is_const_v<std::remove_reference_t<decltype(it)>>;
  if (kIsRead || it.runs) field("runs", it.runs);
  if (kIsRead || it.patience) field("patience", it.patience);
  if (kIsRead || it.target) field("target", it.target);
}

// Texts by name, in a fixed order. They are stored as a map.
struct NamedTexts : std::vector<NamedText> {};
Value to_value(const NamedTexts& texts);
void from_value(const Value& stored, NamedTexts& texts);

// The cache's record of one run of a step. docs/storage.md describes its stored form.
struct Entry {
  std::string id;  // the hash of the stored fields
  std::string fingerprint;
  Budget budget;
  Value ingredients;   // what the fingerprint is the hash of
  NamedTexts outputs;  // each with the digest of its tree
  std::string record;  // the digest of a tree with the step's journal, and the log of its best trial
  Value best;          // {id, attempt, params, value, metrics} of the trial that supplied the outputs
  Value verdict;       // of a sweep; null in the last release's entries

  std::string pipeline;
  std::string step;
  Millis finished = 0;
  Millis duration = 0;
  Millis last_used = 0;  // not a stored field: it is the entry file's modification time

  // The digest of the output's tree; empty when there is no such output.
  [[nodiscard]] std::string digest_of(std::string_view output) const;
  // The digests of all trees and listings that the entry refers to.
  [[nodiscard]] std::vector<std::string> referenced_digests() const;
};

std::string entry_file_name(const std::string& fingerprint, const Budget& budget);
std::string entry_text(const Entry& entry);
// Returns nullopt for text that is damaged in any way.
std::optional<Entry> parse_entry(std::string_view text);

// Whether the text is a SHA-256, and so safe in a path.
bool is_digest(std::string_view text);
// The first digits of a digest, for messages.
std::string short_digest(std::string_view digest);

}  // namespace trimtab
