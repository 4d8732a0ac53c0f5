#pragma once
// ssh takes a password only from a terminal or from a program that it runs, which is trimtab itself.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trimtab::ssh {

// Where the password is. At most one of the two is set.
struct PasswordSource {
  std::string variable;
  std::string file_and_key;

  [[nodiscard]] bool empty() const { return variable.empty() && file_and_key.empty(); }
  // "$NAME", or "FILE#KEY".
  [[nodiscard]] std::string name() const { return variable.empty() ? file_and_key : "$" + variable; }
  [[nodiscard]] std::optional<std::string> read() const;
};

// Gives PasswordSource its reader of "FILE#KEY", which lies in a layer above this one. To be called before any login.
using SecretReader = std::optional<std::string> (*)(const std::string& place);
void set_secret_reader(SecretReader reader);

// What appears on ssh's stderr when trimtab ends it at a prompt. kCannotAnswer is followed by the prompt.
inline constexpr std::string_view kAskedAgain = "trimtab: the password was refused, and ssh asked for it again";
inline constexpr std::string_view kCannotAnswer = "trimtab: no answer can be given to ";

// This process's environment, changed so that ssh, and the ssh that it starts for a jump host, ask trimtab.
// `sent_log` is an empty file, which gets a line for each password that is handed out.
std::vector<std::string> askpass_environment(const PasswordSource& source, const std::string& sent_log);

// As `askpass_environment`, for a user whose own SSH_ASKPASS answers: trimtab notes each prompt and passes it on.
// Unless `sent_log` exists, no prompt is passed on whose answer would go to a host.
std::vector<std::string> own_askpass_environment(const std::string& sent_log);

// Returns the exit code if this process was started to answer a prompt.
std::optional<int> answer_prompt(const std::vector<std::string>& words);

}  // namespace trimtab::ssh
