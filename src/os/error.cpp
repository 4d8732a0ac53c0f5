#include "os/error.h"

#include <cctype>
#include <cerrno>
#include <system_error>

namespace trimtab::os {

Error::Error(const std::string& action, int code)
    : std::runtime_error("cannot " + action + ": " + describe_errno(code)), code_(code) {}

std::string Error::action() const {
  const std::string message = what();
  const std::size_t start = message.find(' ') + 1;
  return message.substr(start, message.rfind(": ") - start);
}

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
