#include "executors/slurm/options.h"

#include <algorithm>
#include <array>

#include "core/json.h"
#include "core/text.h"

namespace trimtab::slurm {
namespace {

struct KnownFlag {
  enum class Role : std::uint8_t { kPlain, kPerTask, kLayout };

  std::string_view name;
  std::string_view letter;
  Role role = Role::kPlain;
};

using Role = KnownFlag::Role;

constexpr std::array<KnownFlag, 7> kKnownFlags = {{{"--partition", "-p"},
                                                   {"--clusters", "-M"},
                                                   {"--gpus-per-task", "", Role::kPerTask},
                                                   {"--cpus-per-task", "-c", Role::kPerTask},
                                                   {"--nodes", "-N", Role::kLayout},
                                                   {"--ntasks", "-n", Role::kLayout},
                                                   {"--ntasks-per-node", "", Role::kLayout}}};

// A known flag with its value, or any other word.
struct OwnArgument {
  const KnownFlag* flag = nullptr;
  std::string text;
};

std::vector<OwnArgument> own_arguments(const Value& options) {
  std::vector<OwnArgument> arguments;
  const Value::List& words = options["options"].items();
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = to_text(words[at]);
    OwnArgument& argument = arguments.emplace_back(OwnArgument{.text = word});
    for (const KnownFlag& flag : kKnownFlags) {
      const bool is_short = !flag.letter.empty() && word.starts_with(flag.letter);
      if (word == flag.name || (is_short && word == flag.letter)) {
        if (at + 1 < words.size()) argument = {&flag, to_text(words[++at])};
      } else if (is_short || word.starts_with(std::string(flag.name) + "=")) {
        argument = {&flag, std::string(trim(word.substr(is_short ? flag.letter.size() : flag.name.size() + 1)))};
      }
    }
  }
  return arguments;
}

// "2", or "a100:2,v100:1".
std::string counts_times(std::int64_t factor, const std::string& counts) {
  std::vector<std::string> entries = split(counts, ',');
  for (std::string& entry : entries) {
    const std::size_t digits = entry.rfind(':') + 1;
    if (const auto count = parse_integer(entry.substr(digits)); count && *count >= 0 && *count <= INT32_MAX)
      entry = entry.substr(0, digits) + std::to_string(*count * factor);
  }
  return join(entries, ",");
}

}  // namespace

std::optional<std::string> own_flag(const Value& options, std::string_view name) {
  std::optional<std::string> value;
  for (const auto& [flag, text] : own_arguments(options)) {
    if (flag != nullptr && flag->name == name) value = text;
  }
  return value;
}

std::vector<std::string> own_flags_for(const Value& options, const HostRequest& request) {
  const bool is_gang = request.workers > 1 || !request.group.empty();
  std::vector<std::string> words;
  for (const auto& [flag, text] : own_arguments(options)) {
    if (flag == nullptr) {
      words.push_back(text);
    } else if (flag->role != Role::kLayout || !is_gang) {
      words.push_back(std::string(flag->name) + "=" +
                      (flag->role == Role::kPerTask ? counts_times(request.workers, text) : text));
    }
  }
  return words;
}

}  // namespace trimtab::slurm
