#include "agent/process/keeper_folder.h"

#include <algorithm>
#include <cstdio>

#include "agent/protocol/wire.h"
#include "core/json.h"

namespace trimtab::agent {
namespace {

// Events are taken in batches, so that a trial which writes a log does not wake its keeper for each line.
constexpr Millis kPauseBetweenBatches = 10;

// Sends the use in pieces, since a line on the wire has a limit.
void send_use(const FileUse& use) {
  constexpr std::size_t kMostInRecord = 1000;
  const auto piece = [](const auto& items, std::size_t from) {
    const auto at = [&items](std::size_t index) { return items.begin() + std::min(index, items.size()); };
    return std::vector(at(from), at(from + kMostInRecord));
  };
  for (std::size_t from = 0; from < std::max(use.reads.size(), use.changes.size()); from += kMostInRecord) {
    const AttemptRecord record{.body = FileUse{piece(use.reads, from), piece(use.changes, from)}};
    send_event({.kind = KeeperEvent::Kind::kUsedFiles}, to_json(wire::to_value(record)));
  }
}

// A copy has another inode than git's index says, so git would read every file, and each would count.
std::vector<std::string> git_variables(std::span<char* const> env) {
  if (std::ranges::any_of(env, [](std::string_view variable) { return variable.starts_with("GIT_CONFIG_COUNT="); }))
    return {};
  return {"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.checkStat", "GIT_CONFIG_VALUE_0=minimal",
          "GIT_CONFIG_KEY_1=core.trustCtime", "GIT_CONFIG_VALUE_1=false"};
}

bool writes_bytecode(std::span<char* const> env) {
  return std::ranges::none_of(env, [](std::string_view variable) {
    return !variable.ends_with('=') &&
           (variable.starts_with("PYTHONDONTWRITEBYTECODE=") || variable.starts_with("PYTHONPYCACHEPREFIX="));
  });
}

}  // namespace

KeeperFolder::Setup KeeperFolder::enter(const KeeperOrder& order, std::string_view plan, const std::string& working_dir,
                                        std::span<char* const> env) try {
  if (!follows(plan)) {
    folder_.reset();
    plan_ = plan;
    if (!plan.empty()) folder_ = std::make_unique<project::WorkingFolder>(wire::decode_plan(plan));
  }
  Setup setup{working_dir};
  if (folder_) {
    setup.may_fork = folder_->enter({.key = order.key,
                                     .in_gang = order.in_gang != 0,
                                     .may_fork = order.fork_key != 0,
                                     .discard_files = order.discard_files != 0,
                                     .writes_bytecode = writes_bytecode(env)});
  }
  if (const std::string root = folder_ ? folder_->root() : ""; !root.empty()) {
    setup.working_dir = root + folder_->plan().project;
    if (folder_->has_repository()) setup.variables = git_variables(env);
    if (!folder_->plan().hermetic) setup.variables.push_back("TRIMTAB_VIEW=" + root);
  }
  if (setup.working_dir.starts_with('/')) setup.variables.push_back("PWD=" + setup.working_dir);
  return setup;
} catch (const os::Error& error) {
  folder_.reset();
  return {.failure = error};
}

bool KeeperFolder::admits_parent() try {
  const auto written = folder_ ? folder_->keep_imported_folders() : std::nullopt;
  if (!written) return true;
  (void)std::fprintf(stderr, "trimtab: each trial imports the function anew, since importing it writes %s\n",
                     printable(*written).c_str());
  return false;
} catch (const os::Error&) {
  return false;
}

int KeeperFolder::watch_fd() const { return observer() != nullptr && pause_left() == 0 ? observer()->fd() : -1; }

int KeeperFolder::pause_left() const {
  return static_cast<int>(std::max<Millis>(0, paused_until_ - os::monotonic_ms()));
}

void KeeperFolder::send_file_use() {
  send_use(observer()->take_news());
  paused_until_ = os::monotonic_ms() + kPauseBetweenBatches;
}

void KeeperFolder::end_trial(KeeperEvent outcome, const std::optional<os::Error>& failure) {
  if (failure) {
    outcome.folder_error = failure->code();
    return send_event(outcome, failure->action());
  }
  if (observer() != nullptr) send_use(observer()->end_attempt());
  outcome.holds_folder = folder_ && !folder_->plan().in_place ? 1 : 0;
  if (folder_ && outcome.holds_folder == 0) folder_->leave();
  send_event(outcome);
}

void KeeperFolder::store_files() {
  KeeperEvent event{.kind = KeeperEvent::Kind::kStoredFiles};
  bool may_have_written = true;
  try {
    may_have_written = folder_->may_have_written();
    event.has_files = folder_->leave() ? 1 : 0;
    send_event(event);
  } catch (const os::Error& error) {
    folder_.reset();
    // A trial that wrote nothing has lost nothing.
    if (may_have_written) event.folder_error = error.code();
    send_event(event, error.action());
  }
}

}  // namespace trimtab::agent
