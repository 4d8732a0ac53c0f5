#include "executors/kubernetes/credential.h"

#include <algorithm>
#include <utility>

#include "executors/kubernetes/kubectl.h"

namespace trimtab::kubernetes {
namespace {

constexpr os::Millis kCheckEvery = 500;
constexpr os::Millis kFirstPluginPause = 10'000;
constexpr os::Millis kLongestPluginPause = 300'000;
constexpr std::int64_t kNanosInMilli = 1'000'000;
constexpr const char* kTokenInPod = "/var/run/secrets/kubernetes.io/serviceaccount/token";

}  // namespace

CredentialGuard::CredentialGuard(os::EventLoop& loop, Value options, std::function<void()> on_renewed)
    : loop_(&loop), options_(std::move(options)), on_renewed_(std::move(on_renewed)), timer_(loop) {}

void CredentialGuard::note_refusal(os::Millis sent_at) {
  if (!std::exchange(may_try_, false)) return;
  ++refusals_;
  // This asks no server, and prints no secret.
  os::Subprocess::Task task = kubectl_call(options_, {"config", "view", "--minify", "-o", "json"});
  task.on_end = [this, sent_at](const os::ProgramResult& call) {
    Value user;
    ObjectSplitter(1, [&user](const Value& entry) {
      if (entry["user"].is_map()) user = entry["user"];
    })(call.output);
    watch(user, sent_at);
  };
  config_view_.emplace(*loop_, std::move(task));
}

void CredentialGuard::note_acceptance() {
  if (may_try_) refusals_ = 0;
}

void CredentialGuard::watch(const Value& user, os::Millis sent_at) {
  files_ = kubeconfig_files(options_);
  for (const std::string& config : std::vector(files_)) {
    for (const char* key : {"tokenFile", "client-certificate"}) {
      if (user[key].is_string()) files_.push_back(os::absolute_path(user[key].as_string(), os::parent_path(config)));
    }
  }
  const bool is_in_pod = user.is_null() && os::exists(kTokenInPod);
  if (is_in_pod) files_.emplace_back(kTokenInPod);
  times_at_refusal_ = change_times();

  const bool is_in_files = is_in_pod || (user.is_map() && user["exec"].is_null() && user["auth-provider"].is_null());
  const bool changed_since = std::ranges::any_of(times_at_refusal_, [sent_at](std::int64_t time) {
    return time / kNanosInMilli > sent_at && time / kNanosInMilli <= os::now_ms();
  });
  try_at_.reset();
  if (!is_in_files)
    try_at_ = os::monotonic_ms() + std::min(kFirstPluginPause << std::min(refusals_ - 1, 8), kLongestPluginPause);
  if (changed_since) try_at_ = os::monotonic_ms();
  check_again();
}

void CredentialGuard::check_again() {
  may_try_ = (try_at_ && os::monotonic_ms() >= *try_at_) || change_times() != times_at_refusal_;
  may_try_ ? on_renewed_() : timer_.start(kCheckEvery, [this] { check_again(); });
}

std::vector<std::int64_t> CredentialGuard::change_times() const {
  std::vector<std::int64_t> times;
  times.reserve(files_.size());
  for (const std::string& file : files_) times.push_back(os::file_info(file).value_or(os::FileInfo{}).changed_ns);
  return times;
}

}  // namespace trimtab::kubernetes
