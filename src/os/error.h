#pragma once
#include <stdexcept>
#include <string>

namespace trimtab::os {

// A system call failed. The message reads "cannot write /a/b: the disk is full".
class Error : public std::runtime_error {
 public:
  // `action` completes "cannot ..."; `code` is an errno value.
  Error(const std::string& action, int code);

  [[nodiscard]] std::string action() const;
  [[nodiscard]] int code() const { return code_; }
  // Whether the cause is a lack of space, a used-up quota, or a file at its size limit.
  [[nodiscard]] bool disk_full() const;

 private:
  int code_;
  std::size_t action_length_;  // the action is kept within what(), so that copying an Error cannot throw
};

// An errno value in words.
std::string describe_errno(int code);

// Throws Error for the current errno, as "cannot VERB SUBJECT: cause".
[[noreturn]] void fail(const char* verb, const std::string& subject);

}  // namespace trimtab::os
