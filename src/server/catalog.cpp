#include "server/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "http/message.h"
#include "os/file.h"
#include "pipeline/run_record.h"

namespace trimtab::server {
namespace {

constexpr Millis kKeptFor = 600'000;

}  // namespace

std::vector<Catalog::Entry> Catalog::entries() const {
  std::vector<Entry> all = find_();
  const std::scoped_lock guard(mutex_);
  last_found_ = all;
  return all;
}

std::string Catalog::state_dir(const std::string& id) const {
  {
    const std::scoped_lock guard(mutex_);
    const auto known = std::ranges::find(last_found_, id, &Entry::id);
    if (known != last_found_.end()) return known->state_dir;
  }
  const std::vector<Entry> all = entries();
  const auto found = std::ranges::find(all, id, &Entry::id);
  if (found == all.end()) throw http::Refusal(404, fmt::format("there is no experiment '{}' here", id));
  return found->state_dir;
}

std::string Catalog::sweep_dir(const std::string& id, const std::optional<std::string>& step) const {
  std::string root = state_dir(id);
  if (!is_pipeline_folder(root)) {
    if (step) throw http::Refusal(404, fmt::format("'{}' is a single sweep, and has no steps", id));
    return root;
  }
  try {
    std::string folder = folder_of_step(read_run_record(root).select_step(step));
    if (!os::is_within(os::real_path(folder), os::real_path(root)))
      throw InputError("the step's folder lies outside the pipeline's");
    return folder;
  } catch (const InputError& error) {
    throw http::Refusal(404, error.what());
  }
}

Value Catalog::status_if_pipeline(const std::string& id, const std::optional<std::string>& step) const {
  const std::string root = state_dir(id);
  return !step && is_pipeline_folder(root) ? pipeline_status(root, read_run_record(root)) : Value();
}

std::shared_ptr<ExperimentCache> Catalog::follow(const std::string& state_dir) {
  const std::scoped_lock guard(mutex_);
  const Millis now = os::monotonic_ms();
  Kept& kept = kept_[state_dir];
  if (!kept.followed) kept.followed = std::make_shared<ExperimentCache>(state_dir);
  kept.last_asked = now;
  std::erase_if(kept_, [now](const auto& entry) { return now - entry.second.last_asked > kKeptFor; });
  return kept.followed;
}

void Catalog::read_ahead() try {
  std::vector<Entry> all = entries();
  std::erase_if(all, [](const Entry& entry) { return is_set_aside(entry.state_dir); });
  if (all.size() == 1) follow(sweep_dir(all.front().id, std::nullopt))->lock();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first request will report the error
}

}  // namespace trimtab::server
