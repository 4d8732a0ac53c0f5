#pragma once
// How ssh is called for a host, and what its error messages mean.
#include <string>
#include <vector>

#include "core/value.h"
#include "executors/ssh/askpass.h"

namespace trimtab::ssh {

// One host, and all that the executor's options say on how to log in to it.
struct Destination {
  Destination(const Value& executor_options, std::string host_name);

  std::string name;                  // as ssh takes it
  std::vector<std::string> options;  // the user's arguments
  std::string path;                  // a folder for the front of the host's PATH
  PasswordSource password;
};

// The command whose stdin and stdout lead to `sh` on the host. Unless it `may_prompt`, only keys are tried.
std::vector<std::string> shell_command(const Destination& destination, bool may_prompt);

// The ControlMaster process that serves the destination, in ssh's words, or nothing. This and the next block, and
// contact no host.
std::string control_master(const Destination& destination);
// The destination's ProxyJump, or nothing.
std::string jump_host(const Destination& destination);

// What ssh makes of a destination's name, the options and its own settings.
struct Account {
  std::string user;
  bool always_prompts = false;  // the user's options turn BatchMode off
};
// Contacts no host, and blocks the first time for each destination.
Account account_of(const Destination& destination);

// Whether ssh's stderr shows that a host did not take the credentials, or wants some that trimtab has not.
bool shows_refusal(const std::string& errors);
// What the user can do about a failure with this stderr. May be empty.
std::string advice_on(const Destination& destination, const std::string& errors);

}  // namespace trimtab::ssh
