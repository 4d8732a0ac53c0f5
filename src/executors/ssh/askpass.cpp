#include "executors/ssh/askpass.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>

#include "core/text.h"
#include "executors/client_calls.h"
#include "os/file.h"
#include "os/process_table.h"

namespace trimtab::ssh {
namespace {

constexpr const char* kAskedFor = "TRIMTAB_SSH_PASSWORD_IN";
constexpr const char* kAskedFrom = "TRIMTAB_SSH_PASSWORD_FROM";
constexpr const char* kSentLog = "TRIMTAB_SSH_SENT_LOG";
constexpr const char* kOwnProgram = "TRIMTAB_SSH_OWN_ASKPASS";

SecretReader& secret_reader() {
  static SecretReader reader = nullptr;
  return reader;
}

enum class Question : std::uint8_t { kForUser, kPassphrase, kPassword, kOther };

Question question_in(std::string prompt) {
  std::ranges::transform(prompt, prompt.begin(), [](unsigned char letter) { return std::tolower(letter); });
  // Whether to trust an unknown host, or a notice such as that to touch a security key.
  if (mentions(prompt, {"(yes/no"}) || os::environment_variable("SSH_ASKPASS_PROMPT")) return Question::kForUser;
  if (prompt.starts_with("enter passphrase for")) return Question::kPassphrase;
  if (mentions(prompt, {"'s password: "})) return Question::kPassword;
  // ssh puts "(USER@HOST) " before a prompt that the server has worded.
  if (prompt.starts_with('(')) prompt.erase(0, prompt.find(')') + 1);
  if (prompt.starts_with(" password for ") || prompt.starts_with("password for ")) return Question::kPassword;
  const bool is_other_secret = mentions(prompt, {"one-time", "one time", "otp", "token", "code", "new password"});
  return mentions(prompt, {"password", "passphrase"}) && !is_other_secret ? Question::kPassword : Question::kOther;
}

// Given no answer, ssh would send an empty one, which the host counts as a failed attempt.
int end_ssh(const std::string& why) {
  os::write_all(STDERR_FILENO, why + "\n");
  const auto parent = os::find_process(getppid());
  if (parent && parent->name.starts_with("ssh")) os::send_signal(parent->id, SIGKILL);
  return EXIT_FAILURE;
}

// False if the ssh that asks has had the password before. ssh tries `keyboard-interactive` and then `password`, and
// that of a jump host tries each three times.
bool note_password(const std::string& sent_log, const std::string& sent) {
  const std::string asker = fmt::format("ssh {}\n", getppid());
  if (mentions(sent, {asker})) return false;
  os::File::open_to_append(sent_log).write(asker);
  return true;
}

int pass_on(std::string prompt, Question question, std::string program, const std::string& sent_log) {
  if (question == Question::kPassword || question == Question::kOther) {
    const auto sent = os::try_read_file(sent_log);
    if (!sent) return end_ssh(fmt::format("{}'{}'", kCannotAnswer, printable(trim(prompt))));
    if (question == Question::kOther) {
      os::File::open_to_append(sent_log).write("another secret\n");
    } else if (!note_password(sent_log, *sent)) {
      return end_ssh(std::string(kAskedAgain));
    }
  }
  const std::array<char*, 3> argv = {program.data(), prompt.data(), nullptr};
  execvp(program.c_str(), argv.data());
  return end_ssh(fmt::format("{}'{}': $SSH_ASKPASS cannot be run", kCannotAnswer, printable(trim(prompt))));
}

}  // namespace

void set_secret_reader(SecretReader reader) { secret_reader() = reader; }

std::optional<std::string> PasswordSource::read() const {
  if (!variable.empty()) return os::environment_variable(variable);
  return file_and_key.empty() || secret_reader() == nullptr ? std::nullopt : secret_reader()(file_and_key);
}

std::vector<std::string> askpass_environment(const PasswordSource& source, const std::string& sent_log) {
  std::vector<std::string> env = os::environment();
  std::erase_if(env, [](const std::string& variable) {
    return variable.starts_with("SSH_ASKPASS") || variable.starts_with("TRIMTAB_SSH_");
  });
  env.insert(env.end(),
             {"SSH_ASKPASS=" + os::own_executable(), "SSH_ASKPASS_REQUIRE=force", kSentLog + ("=" + sent_log)});
  if (!source.empty())
    env.push_back(source.variable.empty() ? kAskedFrom + ("=" + source.file_and_key)
                                          : kAskedFor + ("=" + source.variable));
  // Before OpenSSH 8.4, ssh asks a program only if DISPLAY is set.
  if (!os::environment_variable("DISPLAY")) env.emplace_back("DISPLAY=none");
  return env;
}

std::vector<std::string> own_askpass_environment(const std::string& sent_log) {
  std::vector<std::string> env = os::environment();
  std::erase_if(env, [](const std::string& variable) {
    return variable.starts_with("SSH_ASKPASS=") || variable.starts_with("TRIMTAB_SSH_");
  });
  env.insert(env.end(), {"SSH_ASKPASS=" + os::own_executable(), kSentLog + ("=" + sent_log),
                         kOwnProgram + ("=" + os::environment_variable("SSH_ASKPASS").value_or(""))});
  return env;
}

std::optional<int> answer_prompt(const std::vector<std::string>& words) {
  const auto sent_log = os::environment_variable(kSentLog);
  // No command of trimtab's has a space or a colon.
  if (!sent_log || words.size() != 1 || !mentions(words.front(), {" ", ":"})) return std::nullopt;
  const Question question = question_in(words.front());
  if (const auto program = os::environment_variable(kOwnProgram))
    return pass_on(words.front(), question, *program, *sent_log);
  if (question == Question::kForUser) return EXIT_FAILURE;
  const auto password = PasswordSource{os::environment_variable(kAskedFor).value_or(""),
                                       os::environment_variable(kAskedFrom).value_or("")}
                            .read();
  // A key's passphrase goes to no host.
  if (question == Question::kPassphrase && !password) return EXIT_FAILURE;
  if (question != Question::kPassphrase) {
    const auto sent = os::try_read_file(*sent_log);
    if (question == Question::kOther || !password || !sent)
      return end_ssh(fmt::format("{}'{}'", kCannotAnswer, printable(trim(words.front()))));
    if (!note_password(*sent_log, *sent)) return end_ssh(std::string(kAskedAgain));
  }
  os::write_all(STDOUT_FILENO, password.value_or("") + "\n");
  return EXIT_SUCCESS;
}

}  // namespace trimtab::ssh
