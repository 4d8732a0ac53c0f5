#include "executors/ssh/command.h"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/text.h"
#include "executors/client_calls.h"
#include "os/file.h"

namespace trimtab::ssh {
namespace {

// The command that starts the host's shell with this folder at the front of its PATH.
std::string shell_with_path(std::string_view folder) {
  const bool is_in_home = folder.starts_with("~/");
  const std::string escaped = join(split(folder.substr(is_in_home ? 1 : 0), '\''), R"('\'')");
  return fmt::format(R"(env PATH={}'{}':"$PATH" sh)", is_in_home ? "\"$HOME\"" : "", escaped);
}

os::ProgramResult ask_ssh(const Destination& destination, std::initializer_list<std::string> request) {
  constexpr os::Millis kTimeout = 10'000;
  std::vector<std::string> argv = destination.options;
  argv.insert(argv.begin(), "ssh");
  argv.insert(argv.end(), request);
  argv.insert(argv.end(), {"--", destination.name});
  return os::run_program({.argv = std::move(argv)}, kTimeout);
}

// A cheap test, which spares most users a run of ssh for each host.
bool may_name_jump_host(const Destination& destination) {
  const std::string own = os::environment_variable("HOME").value_or("") + "/.ssh/config";
  const std::string settings = lower_case(join(destination.options, " ") + os::try_read_file(own).value_or(""));
  return mentions(settings, {"proxyjump", "include", "-j", "-f"});
}

std::string advice_on_refusal(const Destination& destination, const std::string& errors) {
  const std::string& name = destination.name;
  const PasswordSource& password = destination.password;
  const std::string through_master = fmt::format(
      "log in with `ssh {}` under ControlMaster and ControlPersist, and trimtab uses that connection", name);
  if (mentions(errors, {"Session open refused by peer"}))
    return "the ControlMaster connection has no room for trimtab's two sessions: close others, or see sshd's "
           "MaxSessions";
  if (mentions(errors, {"Too many authentication failures"}))
    return "ssh offers more keys than the host will look at: name one with IdentityFile and IdentitiesOnly";
  if (!password.variable.empty() && !os::environment_variable(password.variable))
    return password.name() + " is not set";
  const bool asks_for_other = mentions(errors, {kCannotAnswer}) && !mentions(errors, {"assword:"});
  if (asks_for_other) return "for a second factor, " + through_master;
  if (!password.empty()) return password.name() + " holds no valid password";
  return fmt::format("`ssh {}` must work without a prompt: use a key or ssh-agent, or set executor.password_env",
                     name) +
         (mentions(errors, {"keyboard-interactive"}) ? "; for a second factor, " + through_master : "");
}

}  // namespace

Destination::Destination(const Value& executor_options, std::string host_name)
    : name(std::move(host_name)),
      options(executor_options["options"].strings()),
      path(executor_options["path"].string_or_empty()),
      password{.variable = executor_options["password_env"].string_or_empty()} {
  if (password.empty()) password.file_and_key = executor_options["password_from"].string_or_empty();
}

// Of two values for one option ssh takes the first, so the user's come before ours.
std::vector<std::string> shell_command(const Destination& destination, bool may_prompt) {
  std::vector<std::string> argv = destination.options;
  argv.insert(argv.begin(), "ssh");
  for (const char* option :
       {"ConnectTimeout=10", "ServerAliveInterval=10", "ServerAliveCountMax=6", "ClearAllForwardings=yes",
        "RemoteCommand=none", "NumberOfPasswordPrompts=1", may_prompt ? "BatchMode=no" : "BatchMode=yes"}) {
    argv.insert(argv.end(), {"-o", option});
  }
  argv.insert(argv.end(), {"-T", "-x", "--", destination.name,
                           destination.path.empty() ? "sh" : shell_with_path(destination.path)});
  return argv;
}

std::string control_master(const Destination& destination) {
  const os::ProgramResult call = ask_ssh(destination, {"-O", "check"});
  return call.succeeded() ? call.errors : "";
}

std::string jump_host(const Destination& destination) {
  constexpr std::string_view kSetting = "proxyjump ";
  if (!may_name_jump_host(destination)) return "";
  for (const std::string& line : split(ask_ssh(destination, {"-G"}).output, '\n')) {
    if (line.starts_with(kSetting)) return line.substr(kSetting.size());
  }
  return "";
}

Account account_of(const Destination& destination) {
  constexpr std::string_view kUser = "user ";
  struct Known {
    std::mutex mutex;
    std::map<std::string, Account> accounts;
  };
  // Never destroyed, since the threads that log in are not joined.
  static auto* const kKnown = new Known;
  const std::string key = join(destination.options, "\n") + "\n" + destination.name;
  {
    const std::scoped_lock lock(kKnown->mutex);
    if (const auto found = kKnown->accounts.find(key); found != kKnown->accounts.end()) return found->second;
  }
  const std::size_t at = destination.name.rfind('@');
  Account account{.user = at == std::string::npos ? "" : destination.name.substr(0, at)};
  for (const std::string& line : split(ask_ssh(destination, {"-o", "BatchMode=yes", "-G"}).output, '\n')) {
    if (line.starts_with(kUser)) account.user = line.substr(kUser.size());
    if (line == "batchmode no") account.always_prompts = true;
  }
  const std::scoped_lock lock(kKnown->mutex);
  return kKnown->accounts.emplace(key, account).first->second;
}

bool shows_refusal(const std::string& errors) {
  return mentions(errors, {"Permission denied (", "Permission denied, please", "Too many authentication failures",
                           "Authentication failed", kAskedAgain, kCannotAnswer});
}

std::string advice_on(const Destination& destination, const std::string& errors) {
  if (mentions(errors, {"HAS CHANGED"}))
    return "its key is not the known one: find out why before you accept the new key";
  if (mentions(errors, {"Host key verification failed"}))
    return fmt::format("run `ssh {}` once, check its key and accept it", destination.name);
  if (shows_refusal(errors))
    return advice_on_refusal(destination, errors) + ". This run does not send refused credentials again";
  if (mentions(errors, {"Could not resolve"})) return "correct its name, or describe it in ~/.ssh/config";
  if (mentions(errors, {"timed out", "refused", "No route"})) return "see whether it is up and runs sshd";
  if (mentions(errors, {"_exchange_identification"}))
    return "sshd drops new connections while too many are logging in (MaxStartups), and after failed logins";
  return "";
}

}  // namespace trimtab::ssh
