#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/value.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

// Keeps a credential that the server has refused from being sent again. It waits for a change to the kubeconfig, or to
// a file that holds the credential, and never reads one. What a plugin will supply cannot be seen from outside, so a
// plugin gets single tries at growing intervals.
class CredentialGuard {
 public:
  // `on_renewed` is called from the loop when `may_try` turns true again.
  CredentialGuard(os::EventLoop& loop, Value options, std::function<void()> on_renewed);

  // `sent_at` is when the refused call began, by os::now_ms.
  void note_refusal(os::Millis sent_at);
  void note_acceptance();

  // From a refusal until the next acceptance.
  [[nodiscard]] bool is_refused() const { return refusals_ > 0; }
  // Whether one call may find out if the credential is good.
  [[nodiscard]] bool may_try() const { return may_try_; }

 private:
  void watch(const Value& user, os::Millis sent_at);
  void check_again();
  [[nodiscard]] std::vector<std::int64_t> change_times() const;

  os::EventLoop* loop_;
  Value options_;
  std::function<void()> on_renewed_;
  int refusals_ = 0;  // of tries, in a row
  bool may_try_ = true;
  std::optional<os::Subprocess> config_view_;
  std::vector<std::string> files_;
  std::vector<std::int64_t> times_at_refusal_;
  std::optional<os::Millis> try_at_;
  os::Timer timer_;
};

}  // namespace trimtab::kubernetes
