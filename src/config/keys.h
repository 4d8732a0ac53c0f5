#pragma once
// Every key of the native format. The readers take their names, words and bounds from here, and so does the JSON
// Schema.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::config {

struct Key {
  enum class Kind : std::uint8_t {
    kAny,
    kNothing,
    kFlag,
    kText,  // one of `words`, if there are any
    kWhole,
    kNumber,
    kDuration,
    kSize,
    kList,
    kMap,      // with names of the user's own
    kSection,  // a map of `keys`
    kSpecial,  // it has several forms, which the schema defines under its name
  };
  // Flags, of which several may hold.
  static constexpr unsigned kRequired = 1;
  static constexpr unsigned kLiftable = 2;    // `none` means no limit
  static constexpr unsigned kSeveral = 4;     // a list of them will do as well
  static constexpr unsigned kOrText = 8;      // a text will do as well
  static constexpr unsigned kSweepOnly = 16;  // not for a pipeline's plain step
  static constexpr unsigned kTopOnly = 32;    // not for any step

  std::string name;
  Kind kind = Kind::kAny;
  std::string help;
  unsigned flags = 0;
  std::optional<double> least;
  std::optional<double> most;
  std::vector<std::string> words;
  std::vector<Key> keys;

  [[nodiscard]] bool is(unsigned flag) const { return (flags & flag) != 0; }
  [[nodiscard]] std::vector<std::string> key_names() const;
  [[nodiscard]] std::int64_t least_whole() const { return static_cast<std::int64_t>(least.value_or(0)); }
};

// A path such as "sweep.limits.trials". It starts at sweep, pipeline, step, input or parameter, whose keys are the
// types.
const Key& key_at(std::string_view path);

}  // namespace trimtab::config
