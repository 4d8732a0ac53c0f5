#pragma once
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/value.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

// Keeps a credential that the server has refused from being sent again. It waits for a change to the kubeconfig, or to
// a file that holds the credential. A plugin is run at growing intervals, without kubectl, until it supplies another
// credential. Only hashes of credentials are kept.
class CredentialGuard {
 public:
  // `on_change` is called from the loop when `may_try` or `awaits_renewal` turns true.
  CredentialGuard(os::EventLoop& loop, Value options, std::function<void()> on_change);

  // `sent_at` is when the call began, by os::now_ms. Without `was_sent` it was the plugin that failed.
  void note_refusal(os::Millis sent_at, bool was_sent);
  void note_acceptance();

  // From a refusal until the next acceptance.
  [[nodiscard]] bool is_refused() const { return refusals_ > 0; }
  // Whether the refused credential is known, so that a new one will be told from it.
  [[nodiscard]] bool awaits_renewal() const { return awaits_renewal_; }
  // Whether one call may find out if the credential is good.
  [[nodiscard]] bool may_try() const { return may_try_; }

 private:
  // What kubectl would send.
  struct Source {
    bool is_plugin = false;
    std::optional<std::size_t> supplied;  // the hash of the plugin's credential, unless the plugin failed
  };
  using OnSource = std::function<void(const Source&)>;

  void read_source(OnSource done);
  void note_files(const Value& user);
  void wait(bool is_plugin);
  void check_again();
  void allow_try(std::optional<std::size_t> supplied);
  [[nodiscard]] std::vector<std::int64_t> change_times() const;

  os::EventLoop* loop_;
  Value options_;
  std::function<void()> on_change_;
  int refusals_ = 0;  // of tries, in a row
  int pauses_ = 0;    // before the plugin was asked, since the last acceptance
  bool may_try_ = true;
  bool awaits_renewal_ = false;
  bool has_refused_any_ = false;  // else the plugin has only failed, and nothing was sent
  std::optional<os::Subprocess> config_view_;
  std::optional<os::Subprocess> plugin_;
  std::vector<std::string> files_;
  std::vector<std::int64_t> times_at_refusal_;
  std::set<std::size_t> refused_;      // of what the plugin supplied
  std::optional<std::size_t> on_try_;  // what the plugin supplied just before the current try
  std::optional<os::Millis> ask_at_;
  os::Timer timer_;
};

}  // namespace trimtab::kubernetes
