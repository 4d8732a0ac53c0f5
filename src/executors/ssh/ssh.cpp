// The executor `ssh`.
#include "executors/ssh/checks.h"
#include "executors/ssh/login_guard.h"

namespace trimtab {
namespace {

class SshPlatform final : public Platform {
 public:
  explicit SshPlatform(Value options) : options_(std::move(options)) {}

  [[nodiscard]] HostStorage storage() const override { return {.root = options_["dir"].string_or_empty()}; }

  [[nodiscard]] LoginStarter login(const std::string& name) const override {
    return ssh::guarded_login({options_, name});
  }

  [[nodiscard]] std::string advice(const std::string& name, const std::string& errors) const override {
    return ssh::advice_on({options_, name}, errors);
  }

  std::vector<Check> checks() override { return ssh::check_access(options_); }

 private:
  Value options_;
};

}  // namespace

ExecutorKind ssh_kind() {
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
  return {.schema = {.name = "ssh",
                     .help = "Runs trials on machines that you can reach with ssh.",
                     .options = common_options(std::move(options), std::nullopt)},
          .make = [](PlatformContext context) { return std::make_unique<SshPlatform>(std::move(context.options)); }};
}

}  // namespace trimtab
