#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "os/process.h"

namespace trimtab {

// One attempt to log in to a host. Other logins may wait for its outcome, so destroy it as soon as that is known.
// Destroying it without an outcome says nothing about the credentials.
class Login {
 public:
  virtual ~Login() = default;

  // The command whose stdin and stdout lead to `sh` on the host.
  [[nodiscard]] virtual os::Program program() const = 0;
  // The host's shell has answered.
  virtual void succeeded() = 0;
  // The program has ended before the shell answered, with this on its stderr. Throws LoginWithheld if the host refused
  // the credentials.
  virtual void failed(const std::string& errors) = 0;
};

// The credentials were refused, now or before, and are not sent again. The message says so, and what to do.
class LoginWithheld : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A function that blocks until the login may begin, and returns null if `canceled` turns true first. It throws
// LoginWithheld and os::Error, owns what it uses, and may be called from any thread.
using LoginStarter = std::function<std::unique_ptr<Login>(const std::atomic<bool>& canceled)>;

// Logs in and has the host's `sh` run the script. It blocks. A login that is withheld shows as a failed call.
os::ProgramResult run_script(const LoginStarter& start_login, const std::string& script);

}  // namespace trimtab
