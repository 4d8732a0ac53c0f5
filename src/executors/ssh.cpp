#include "executors/ssh.h"

#include <fmt/core.h>
#include <unistd.h>

#include "os/file.h"

namespace trimtab {
namespace {

// Names the variable that holds the password.
constexpr const char* kAskedFor = "TRIMTAB_SSH_PASSWORD_IN";
// Or else the file, and the key in it.
constexpr const char* kAskedFrom = "TRIMTAB_SSH_PASSWORD_FROM";

// The command that starts the host's shell with this folder at the front of its PATH.
std::string shell_with_path(std::string_view folder) {
  std::string command = "env PATH=";
  if (folder.starts_with("~/")) {
    command += "\"$HOME\"";
    folder.remove_prefix(1);
  }
  command += '\'';
  for (const char letter : folder) command += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return command + R"(':"$PATH" sh)";
}

class Ssh final : public Platform {
 public:
  explicit Ssh(Value options)
      : options_(std::move(options)),
        password_env_(options_["password_env"].string_or_empty()),
        password_from_(options_["password_from"].string_or_empty()) {}

  [[nodiscard]] Premises premises() const override { return {.root = options_["dir"].string_or_empty()}; }

  // Of two values for one option ssh takes the first, so the user's come before ours.
  [[nodiscard]] os::Program shell(const std::string& name) const override {
    os::Program program{.argv = options_["options"].strings()};
    const bool has_password = !password_env_.empty() || !password_from_.empty();
    std::vector<std::string>& argv = program.argv;
    argv.insert(argv.begin(), "ssh");
    for (const char* option :
         {"ConnectTimeout=10", "ServerAliveInterval=10", "ServerAliveCountMax=6", "ClearAllForwardings=yes",
          "RemoteCommand=none", "NumberOfPasswordPrompts=1", has_password ? "BatchMode=no" : "BatchMode=yes"}) {
      argv.insert(argv.end(), {"-o", option});
    }
    argv.insert(argv.end(), {"-T", "-x", "--", name,
                             options_["path"].is_null() ? "sh" : shell_with_path(options_["path"].as_string())});
    if (!has_password) return program;
    std::vector<std::string>& env = program.env.emplace(os::environment());
    std::erase_if(env, [](const std::string& variable) { return variable.starts_with("SSH_ASKPASS"); });
    env.insert(env.end(),
               {"SSH_ASKPASS=" + os::own_executable(), "SSH_ASKPASS_REQUIRE=force",
                password_env_.empty() ? kAskedFrom + ("=" + password_from_) : kAskedFor + ("=" + password_env_)});
    // Before OpenSSH 8.4, that alone makes it ask a program.
    if (!os::environment_variable("DISPLAY")) env.emplace_back("DISPLAY=none");
    return program;
  }

  [[nodiscard]] std::string advice(const std::string& name, const std::string& errors) const override {
    const auto says = [&errors](const char* text) { return errors.find(text) != std::string::npos; };
    if (says("HAS CHANGED")) return "its key is not the known one: find out why before you accept the new key";
    if (says("Host key verification failed"))
      return fmt::format("run `ssh {}` once, check its key and accept it", name);
    if (says("Permission denied (") && !password_env_.empty()) {
      return fmt::format("${} {}", password_env_,
                         os::environment_variable(password_env_) ? "holds no valid password" : "is not set");
    }
    if (says("Permission denied (") && !password_from_.empty()) return password_from_ + " holds no valid password";
    if (says("Permission denied (")) {
      return fmt::format("`ssh {}` must work without a prompt: use a key or ssh-agent, or set executor.password_env",
                         name);
    }
    if (says("Could not resolve")) return "correct its name, or describe it in ~/.ssh/config";
    if (says("timed out") || says("refused") || says("No route")) return "see whether it is up and runs sshd";
    return "";
  }

  std::vector<Check> checks() override {
    constexpr Millis kPatience = 10'000;
    std::vector<Check> checks = {{.step = "ssh", .advice = "install OpenSSH's client"}};
    try {
      const os::Captured version = os::run_program({.argv = {"ssh", "-V"}}, kPatience);
      checks.back().passed = version.succeeded();
      checks.back().finding = trim(version.errors);
    } catch (const os::Error& error) {
      checks.back().finding = error.what();
    }
    if (password_env_.empty()) return checks;
    const bool is_set = os::environment_variable(password_env_).has_value();
    checks.push_back(
        {"password", is_set, fmt::format("${} is {}set", password_env_, is_set ? "" : "not "), "export it"});
    return checks;
  }

 private:
  Value options_;
  std::string password_env_;
  std::string password_from_;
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
          .make = [](PlatformContext context) { return std::make_unique<Ssh>(std::move(context.options)); }};
}

std::optional<int> answer_ssh_prompt(const std::vector<std::string>& words,
                                     std::optional<std::string> (*read_secret)(const std::string& place)) {
  const auto variable = os::environment_variable(kAskedFor);
  const auto place = os::environment_variable(kAskedFrom);
  if ((!variable && !place) || words.size() != 1) return std::nullopt;
  // Whether to trust an unknown host is not ours to answer.
  const std::string& prompt = words.front();
  const bool wants_secret =
      prompt.find("assword") != std::string::npos || prompt.find("assphrase") != std::string::npos;
  const auto password = variable ? os::environment_variable(*variable) : read_secret(place.value_or(""));
  if (!wants_secret || prompt.find("(yes/no") != std::string::npos || !password) return EXIT_FAILURE;
  os::write_all(STDOUT_FILENO, *password + "\n");
  return EXIT_SUCCESS;
}

}  // namespace trimtab
