#pragma once
// The one table of the keys in trimtab's own config format. It drives the readers, the JSON Schema, the stored form of
// a spec, what `trimtab set` may change, and which changes make earlier results stale.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.h"

namespace trimtab {

// One row of the table: a key of a config file, or a section of such keys.
struct ConfigKey {
  enum class Kind : std::uint8_t {
    kAny,
    kNothing,  // only null
    kFlag,
    kText,  // one of `words`, if there are any
    kWhole,
    kNumber,
    kDuration,  // kept as milliseconds
    kSize,      // kept as bytes
    kList,
    kMap,      // a map whose keys the user chooses
    kSection,  // a map of `keys`
    kSpecial,  // has several forms, and so a reader of its own and a definition of its own in the JSON Schema
  };
  enum Flag : std::uint16_t {
    kRequired = 1,
    kLiftable = 2,          // the word `none` means no limit
    kSeveral = 4,           // a list of such values is accepted too
    kOrText = 8,            // a text is accepted in place of the section
    kSweepOnly = 16,        // not for a pipeline's step without a space
    kTopOnly = 32,          // not for any step of a pipeline
    kOwnReader = 64,        // has a grammar that `kind` does not describe, so read_ordinary_keys leaves it alone
    kSettable = 128,        // for a top-level key: `trimtab set` may change it, or the keys in it, during a run
    kAffectsResults = 256,  // a change to it could give the same parameters another result
    kNamesFiles = 512,      // what affects results is the content of the files that it names; see store/meaning.h
  };

  std::string name;  // in config files and in the stored spec alike, so it never changes
  Kind kind = Kind::kAny;
  std::string help;
  unsigned flags = 0;
  std::optional<double> least;
  std::optional<double> most;
  std::vector<std::string> words;
  std::vector<ConfigKey> keys;
  std::string example;  // of a section, for messages

  // Read and write the key's member of a spec, in its stored form. Both are empty for a key without a member.
  std::function<Value(const Spec&)> get;
  std::function<void(Spec&, const Value&)> set;
  std::string path;  // "limits.trials"; filled in for the keys of a sweep

  [[nodiscard]] bool is(unsigned flag) const { return (flags & flag) != 0; }
  [[nodiscard]] std::vector<std::string> key_names() const;
};

// The row at a path such as "sweep.limits.trials", which must exist. A path starts at sweep, pipeline, step, input,
// source or parameter. The keys of `parameter` are the types of parameters.
const ConfigKey& config_key(std::string_view path);

// The keys of a sweep that have the flag, those within sections included, in the table's order.
std::vector<const ConfigKey*> sweep_keys_with(ConfigKey::Flag flag);

}  // namespace trimtab
