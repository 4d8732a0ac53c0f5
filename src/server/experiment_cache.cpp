#include "server/experiment_cache.h"

#include <algorithm>
#include <ctime>

#include "core/error.h"
#include "core/json.h"
#include "http/message.h"
#include "os/file.h"
#include "os/socket.h"

namespace trimtab::server {
namespace {

constexpr Millis kSharedFor = 1000;  // durations grow without any event
constexpr std::size_t kMostShared = 256;
constexpr Millis kShortestPause = 700;
constexpr Millis kLongestPause = 10'000;
constexpr Millis kPausePerWork = 40;

Millis thread_cpu_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

}  // namespace

void ExperimentCache::catch_up(Revision enough) {
  if (state_ && enough && state_->views.revision() >= *enough) return;
  // `--fresh` puts another journal in this one's place.
  const std::string path = journal_path(state_dir_);
  const std::string identity = os::is_file(path) ? os::folder_identity(path) : "";
  if (identity != journal_identity_) state_.reset();
  journal_identity_ = identity;
  if (identity.empty()) throw http::Refusal(404, "the experiment has not begun yet");
  const bool was_loaded = state_.has_value();
  try {
    if (!was_loaded) state_.emplace(state_dir_);
    if (!was_loaded || state_->views.catch_up()) shared_.clear();
  } catch (const InputError& error) {
    state_.reset();
    throw http::Refusal(404, error.what());
  } catch (...) {
    state_.reset();
    throw;
  }
  caught_up_ = os::monotonic_ms();
  cpu_since_ = 0;
}

ExperimentCache::Lock::Lock(ExperimentCache& owner, std::unique_lock<std::mutex> held)
    : owner_(&owner), held_(std::move(held)), cpu_at_start_(thread_cpu_ms()) {}

ExperimentCache::Lock::~Lock() { owner_->cpu_since_ += thread_cpu_ms() - cpu_at_start_; }

ExperimentCache::Lock ExperimentCache::lock(Revision enough) {
  std::unique_lock held(mutex_);
  catch_up(enough);
  return {*this, std::move(held)};
}

std::string ExperimentCache::read_shared(const std::string& key, const Reader& reader, Revision enough) {
  const Lock state = lock(enough);
  const Millis now = os::monotonic_ms();
  std::erase_if(shared_, [now](const auto& entry) { return now - entry.second.made > kLongestPause; });
  const auto found = shared_.find(key);
  if (found != shared_.end() && (enough || now - found->second.made <= kSharedFor)) return found->second.json;
  if (shared_.size() >= kMostShared) shared_.clear();
  std::string json = to_json(reader(*state));
  return (shared_[key] = {std::move(json), os::monotonic_ms()}).json;
}

ExperimentCache::Lock ExperimentCache::lock_paced() {
  std::unique_lock held(mutex_);
  const Millis pause = std::clamp(cpu_since_ * kPausePerWork, kShortestPause, kLongestPause);
  // The end of a run is not held back, since a server that is part of the run ends soon after.
  const bool has_ended = state_ && state_->views.is_running() && !holder_of(state_dir_);
  catch_up(os::monotonic_ms() - caught_up_ < pause && !has_ended ? Revision(0) : std::nullopt);
  return {*this, std::move(held)};
}

Value ExperimentCache::work_out_once(const std::string& key, const std::string& version,
                                     const std::function<Value()>& work) {
  const std::scoped_lock guard(slow_mutex_);
  auto& known = slow_answers_[key];
  if (known.first != version) known = {version, work()};
  return known.second;
}

}  // namespace trimtab::server
