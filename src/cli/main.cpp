#include <csignal>
#include <cstdlib>
#include <exception>

#include "agent/agent.h"
#include "cli/arguments.h"
#include "cli/nnictl/nnictl.h"
#include "cli/terminal.h"
#include "config/secrets.h"
#include "core/error.h"
#include "executors/ssh.h"

namespace trimtab {
namespace {

int run(const std::string& program, const std::vector<std::string>& words) {
  try {
    if (!words.empty() && words.front() == "agent") return run_agent({words.begin() + 1, words.end()});
    if (const auto code = answer_ssh_prompt(words, read_secret)) return *code;
    // A file that cannot grow is then an error with a message, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    return os::file_name(program) == "nnictl" ? nnictl::dispatch(words) : dispatch(words);
  } catch (const InputError& error) {
    print_error(error.what());
    return kBadInput;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kNoResult;
  }
}

}  // namespace
}  // namespace trimtab

int main(int count, char** words) {
  // A searcher may still be working on an answer that nobody wants, so static objects must stay.
  std::_Exit(trimtab::run(count > 0 ? words[0] : "", {words + 1, words + count}));
}
