// The executor `ssh`.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>

#include "core/text.h"
#include "executors/client_calls.h"
#include "executors/host_checks.h"
#include "executors/ssh/login_guard.h"

namespace trimtab::ssh {
namespace {

// Each host takes two runs of ssh, and the thread that transfers files.
constexpr std::int64_t kThreadsForHost = 3;

Check check_client() {
  constexpr Millis kTimeout = 10'000;
  const os::ProgramResult version = os::run_task({.program = {.argv = {"ssh", "-V"}}, .timeout = kTimeout});
  return {"ssh", version.succeeded(), std::string(trim(version.errors)), "install OpenSSH's client"};
}

std::optional<Check> check_logout(const Value& options) {
  constexpr std::string_view kFound = "trimtab: logout kills";
  const std::string script = fmt::format("if {} && ! {}; then echo '{}'; fi\n", kLogoutKills, kUserLingers, kFound);
  std::map<std::string, std::future<os::ProgramResult>> calls;
  for (const Value& host : options["hosts"].items()) {
    const std::string name = host["name"].as_string();
    calls[name] = std::async(run_script, guarded_login({options, name}), script);
  }
  std::vector<std::string> hosts;
  for (auto& [name, call] : calls) {
    if (mentions(call.get().output, {kFound})) hosts.push_back(name);
  }
  if (hosts.empty()) return std::nullopt;
  return Check{.step = "logout",
               .finding = fmt::format("on {}, systemd ends trials when the connection drops (KillUserProcesses)",
                                      join(hosts, ", ")),
               .advice = "run `loginctl enable-linger` there"};
}

// The steps of `trimtab doctor` before its probes. Hosts that cannot be logged in to are passed over.
std::vector<Check> check_access(const Value& options) {
  std::vector<Check> checks = {check_client()};
  if (const std::string variable = options["password_env"].string_or_empty(); !variable.empty()) {
    const bool is_set = os::environment_variable(variable).has_value();
    checks.push_back({"password", is_set, fmt::format("${} is {}set", variable, is_set ? "" : "not "), "export it"});
  }
  std::ranges::move(check_own_host(kThreadsForHost * std::ssize(options["hosts"].items())), std::back_inserter(checks));
  if (!std::ranges::all_of(checks, &Check::passed)) return checks;
  if (auto killed = check_logout(options)) checks.push_back(std::move(*killed));
  return checks;
}

class SshPlatform final : public Platform {
 public:
  explicit SshPlatform(Value options) : options_(std::move(options)) {}

  [[nodiscard]] HostStorage storage() const override { return {.root = options_["dir"].string_or_empty()}; }

  [[nodiscard]] LoginStarter login(const std::string& name) const override { return guarded_login({options_, name}); }

  [[nodiscard]] std::string advice(const std::string& name, const std::string& errors) const override {
    return advice_on({options_, name}, errors);
  }

  std::vector<Check> checks() override { return check_access(options_); }

 private:
  Value options_;
};

}  // namespace
}  // namespace trimtab::ssh

trimtab::ExecutorKind trimtab::ssh_kind() {
  using Type = OptionSchema::Type;
  const std::vector<OptionSchema> of_a_host = {
      {.name = "gpus", .type = Type::kTextList, .help = "The ids of the GPUs to use; by default all that are visible."},
      {.name = "use_busy_gpus", .type = Type::kBool, .help = "Also use GPUs on which other programs run."},
      {.name = "cpus", .type = Type::kNumber, .min = 1, .help = "The CPUs to share out; by default all."}};
  std::vector<OptionSchema> entry = {
      {.name = "name", .type = Type::kText, .help = "write the host as ssh takes it: NAME or USER@NAME"},
      {.name = "slots", .min = 1, .help = "The most trials, or workers, on this host."},
      {.name = "address", .type = Type::kText, .help = "The address by which workers on other hosts reach this one."}};
  entry.insert(entry.end(), of_a_host.begin(), of_a_host.end());
  std::vector<OptionSchema> options = {
      {.name = "hosts", .type = Type::kEntries, .required = true, .help = "names as ssh takes them", .fields = entry},
      {.name = "dir", .type = Type::kText, .help = "Where trimtab keeps its files there; by default ~/.cache/trimtab."},
      {.name = "options", .type = Type::kTextList, .help = "More arguments for ssh, as in [-i, KEY, -p, 2222]."},
      {.name = "password_env",
       .type = Type::kText,
       .help = "The variable that holds a password or a key's passphrase."},
      {.name = "password_from",
       .type = Type::kText,
       .help = "Or the YAML file that holds it, and its key: /PATH/FILE#KEY."},
      {.name = "path", .type = Type::kText, .help = "A folder to put at the front of PATH on the hosts."}};
  options.insert(options.end(), of_a_host.begin(), of_a_host.end());
  return {
      .schema = {.name = "ssh",
                 .help = "Runs trials on machines that you can reach with ssh.",
                 .options = common_options(std::move(options), std::nullopt)},
      .make = [](PlatformContext context) { return std::make_unique<ssh::SshPlatform>(std::move(context.options)); }};
}
