// The part of Session that the Python extension links, which must not depend on the controller or the config readers.
#include "session/session.h"

#include <algorithm>

namespace trimtab {
namespace {

Journal open_journal_as(const std::string& state_dir, Holder::Role role) {
  Journal journal = Journal::open_to_write(state_dir);
  if (role == Holder::Role::kStudy) journal.guard_against_own_process();
  return journal;
}

}  // namespace

Session::Session(std::string state_dir, Holder::Role role)
    : state_dir_(std::move(state_dir)),
      hold_(lock_state_folder(state_dir_, role)),
      journal_(open_journal_as(state_dir_, role)),
      engine_(journal_->load()) {
  engine_.set_time(os::now_ms());
}

Session::Session(std::string state_dir, const StateFolderLock& /*hold*/)
    : state_dir_(std::move(state_dir)), journal_(Journal::open_to_write(state_dir_)), engine_(journal_->load()) {
  engine_.set_time(os::now_ms());
}

Session::Session(std::string work_dir) : state_dir_(std::move(work_dir)), engine_(Experiment()) {
  engine_.set_time(os::now_ms());
}

std::vector<Order> Session::store() {
  if (controller_ != nullptr) return {};
  Output output = engine_.settle();
  std::ranges::move(output.events, std::back_inserter(unstored_));
  if (journal_) journal_->append(unstored_, experiment());
  unstored_.clear();
  return std::move(output.orders);
}

void Session::check_journal() {
  if (journal_) journal_->check_before_closing(experiment());
}

void Session::close() {
  journal_.reset();
  hold_.reset();
}

std::int64_t default_seed(const std::string& experiment_id) {
  constexpr std::size_t kDigits = 7;
  constexpr int kHexadecimal = 16;
  return std::stoll(experiment_id.substr(0, kDigits), nullptr, kHexadecimal);
}

}  // namespace trimtab
