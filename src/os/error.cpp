#include "os/error.h"

#include <cctype>
#include <cerrno>
#include <system_error>

namespace trimtab::os {

constexpr std::string_view kPrefix = "cannot ";

Error::Error(const std::string& action, int code)
    : std::runtime_error(std::string(kPrefix) + action + ": " + describe_errno(code)),
      code_(code),
      action_length_(action.size()) {}

std::string Error::action() const { return std::string(what()).substr(kPrefix.size(), action_length_); }

bool Error::disk_full() const { return code_ == ENOSPC || code_ == EDQUOT || code_ == EFBIG; }

std::string describe_errno(int code) {
  if (code == ENOSPC) return "the disk is full";
  if (code == EDQUOT) return "the disk is full (quota exceeded)";
  if (code == EFBIG) return "the disk is full (file size limit reached)";
  std::string words = std::generic_category().message(code);
  words.front() = static_cast<char>(std::tolower(static_cast<unsigned char>(words.front())));
  return words;
}

void fail(const char* verb, const std::string& subject) {
  const int code = errno;
  throw Error(verb + (" " + subject), code);
}

}  // namespace trimtab::os
