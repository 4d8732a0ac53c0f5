#include "executors/login.h"

#include "executors/client_calls.h"

namespace trimtab {

os::ProgramResult run_script(const LoginStarter& start_login, const std::string& script) try {
  constexpr std::string_view kGreeting = "trimtab: logged in";
  const std::atomic<bool> canceled = false;
  const std::unique_ptr<Login> login = start_login(canceled);
  os::ProgramResult call = os::run_task({.program = login->program(),
                                         .input = "echo '" + std::string(kGreeting) + "'\n" + script,
                                         .timeout = kClientTimeout});
  mentions(call.output, {kGreeting}) ? login->succeeded() : login->failed(call.errors);
  return call;
} catch (const LoginWithheld& error) {
  return {.status = {.code = EXIT_FAILURE}, .errors = error.what()};
}

}  // namespace trimtab
