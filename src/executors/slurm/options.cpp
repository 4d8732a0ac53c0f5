#include "executors/slurm/options.h"

#include <algorithm>
#include <array>

#include "core/json.h"
#include "core/text.h"

namespace trimtab::slurm {
namespace {

// A flag of sbatch that bears on what trimtab asks for.
struct KnownFlag {
  enum class Role : std::uint8_t { kPlain, kPerTask, kLayout, kLeftOut };

  std::string_view name;
  std::string_view shortest;  // sbatch takes any abbreviation that fits only one flag
  std::string_view letter;
  Role role = Role::kPlain;
};

using Role = KnownFlag::Role;

constexpr auto kKnownFlags = std::to_array<KnownFlag>({
    {"--partition", "--part", "-p"},
    {"--clusters", "--cluster", "-M"},
    {"--mem-per-cpu", "--mem-per-c"},
    {"--mem-per-gpu", "--mem-per-g"},
    {"--cpus-per-gpu", "--cpus-per-g"},
    {"--gpus", "--gpus", "-G"},
    {"--gpus-per-node", "--gpus-per-n"},
    {"--gpus-per-socket", "--gpus-per-s"},
    {"--time-min", "--time-"},
    {"--gpus-per-task", "--gpus-per-t", "", Role::kPerTask},
    {"--cpus-per-task", "--cpus-per-t", "-c", Role::kPerTask},
    {"--tres-per-task", "--tres-p", "", Role::kPerTask},
    {"--nodes", "--nodes", "-N", Role::kLayout},
    {"--ntasks", "--ntasks", "-n", Role::kLayout},
    {"--ntasks-per-node", "--ntasks-per-n", "", Role::kLayout},
    {"--tasks-per-node", "--tasks", "", Role::kLayout},
    {"--ntasks-per-gpu", "--ntasks-per-g", "", Role::kLayout},
    {"--gres", "--gres", "", Role::kLeftOut},
    {"--array", "--ar", "-a", Role::kLeftOut},
});

// A known flag with its value, or any other word.
struct UserArgument {
  const KnownFlag* flag = nullptr;
  std::string text;
};

std::vector<UserArgument> user_arguments(const Value& options) {
  std::vector<UserArgument> arguments;
  const Value::List& words = options["options"].items();
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = to_text(words[at]);
    if (word == "--wait" || word == "-W") continue;
    const std::string_view name = std::string_view(word).substr(0, word.find('='));
    UserArgument& argument = arguments.emplace_back(UserArgument{.text = word});
    for (const KnownFlag& flag : kKnownFlags) {
      const bool is_short = !flag.letter.empty() && word.starts_with(flag.letter);
      if (!is_short && !(name.starts_with(flag.shortest) && flag.name.starts_with(name))) continue;
      if (word != (is_short ? flag.letter : name)) {
        argument = {&flag, std::string(trim(word.substr(is_short ? flag.letter.size() : name.size() + 1)))};
      } else if (at + 1 < words.size()) {
        argument = {&flag, to_text(words[++at])};
      }
    }
  }
  return arguments;
}

// "2", "a100:2,v100:1" or "cpu=4,gres/gpu=1".
std::string counts_times(std::int64_t factor, const std::string& counts) {
  std::vector<std::string> entries = split(counts, ',');
  for (std::string& entry : entries) {
    const std::size_t digits = entry.find_last_of(":=") + 1;
    if (const auto count = parse_integer(entry.substr(digits)); count && *count >= 0 && *count <= INT32_MAX)
      entry = entry.substr(0, digits) + std::to_string(*count * factor);
  }
  return join(entries, ",");
}

}  // namespace

std::optional<std::string> user_flag(const Value& options, std::string_view name) {
  std::optional<std::string> value;
  for (const auto& [flag, text] : user_arguments(options)) {
    if (flag != nullptr && flag->name == name) value = text;
  }
  return value;
}

bool has_user_flag(const Value& options, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&options](std::string_view name) { return user_flag(options, name).has_value(); });
}

std::vector<std::string> user_flags_for(const Value& options, const HostRequest& request, TaskLayout layout) {
  const bool is_gang = request.workers > 1 || !request.group.empty();
  std::vector<std::string> words;
  for (const auto& [flag, text] : user_arguments(options)) {
    if (flag == nullptr) {
      words.push_back(text);
    } else if (flag->role == Role::kPerTask) {
      // The one task that runs on a node would otherwise be bound to the cards of one worker.
      const bool for_node = layout == TaskLayout::kOneForEachWorker && flag->name == "--gpus-per-task";
      words.push_back(std::string(for_node ? "--gpus-per-node" : flag->name) + "=" +
                      counts_times(request.workers, text));
    } else if (flag->role == Role::kPlain || (flag->role == Role::kLayout && !is_gang)) {
      words.push_back(std::string(flag->name) + "=" + text);
    }
  }
  return words;
}

// The flag and the variables are tried in the order in which sbatch heeds them.
std::vector<std::string> clusters_in(const Value& options) {
  std::string names = user_flag(options, "--clusters").value_or("");
  for (const char* variable : {"SLURM_CLUSTERS", "SBATCH_CLUSTERS"}) {
    if (names.empty()) names = os::environment_variable(variable).value_or("");
  }
  return names.empty() ? std::vector<std::string>{""} : split(names, ',');
}

}  // namespace trimtab::slurm
