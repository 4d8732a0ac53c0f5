#include "agent/reporting/collector.h"

#include "agent/protocol/home.h"
#include "core/error.h"
#include "os/clock.h"

namespace trimtab::agent {
namespace {

constexpr std::size_t kMostWaiting = 4096;
constexpr int kMostRemarks = 10;
constexpr std::size_t kMostNamesRead = 1000;
constexpr std::size_t kLongestNameRead = 500;

struct Commit {
  SavedCheckpoint saved;
  std::optional<InputError> refusal;

  // A worker passes on no other exception than os::Error.
  void carry_out(const Handover& handover) try {
    saved = {.id = handover.id};
    saved.bytes = commit_checkpoint(handover);
  } catch (const InputError& error) {
    refusal = error;
  }
};

}  // namespace

Collector::Collector(os::EventLoop& loop, os::WorkerPool& workers, Spool& spool, std::function<void()> on_progress)
    : workers_(&workers),
      spool_(&spool),
      on_progress_(std::move(on_progress)),
      tail_(home::metrics(spool.key()), spool.cursor().offset,
            [this](Finding finding, std::int64_t offset) { add(std::move(finding), offset); }),
      continuation_(loop),
      checkpoints_(spool.cursor().checkpoints),
      began_(os::monotonic_ms()),
      // What an earlier agent learned of the parameters that the trial read is lost.
      may_have_read_all_(spool.cursor().offset > 0) {}

void Collector::set_decisive_metrics(const std::vector<std::string>& metrics) {
  quota_.reserve(metrics);
  if (!metrics.empty()) objective_ = metrics.front();
}

void Collector::read_metrics() {
  continuation_.cancel();
  behind_ = true;
  if (waiting_.size() > kMostWaiting) return;  // until the checkpoint in front is committed
  behind_ = flood_.empty() && tail_.read_some();
  notice_flood();
  if (behind_) {
    continuation_.start(0, [this] {
      read_metrics();
      on_progress_();
    });
  } else if (last_read_) {
    tail_.finish();
  }
}

void Collector::read_last_metrics() {
  last_read_ = true;
  read_metrics();
}

void Collector::notice_flood() {
  if (flood_.empty()) flood_ = quota_.flood(tail_.growth(), os::monotonic_ms() - began_);
}

void Collector::add(Finding finding) {
  notice_flood();
  if (finding.report && file_has_steps_) {
    Value::Map& metrics = finding.report->metrics.as_map();
    std::erase_if(metrics, [this](const Member& metric) { return metric.key == objective_; });
    if (metrics.empty()) return;
  }
  add(std::move(finding), std::nullopt);
}

void Collector::add(Finding finding, std::optional<std::int64_t> offset) {
  if (!flood_.empty()) return;
  quota_.count_line();
  if (offset && finding.report && finding.report->step && finding.report->metrics.find(objective_) != nullptr)
    file_has_steps_ = true;
  heeds_stop_ = heeds_stop_ || finding.heeds_stop;
  if (!finding.params_read.is_null()) note_read(finding.params_read);
  // Only rank 0's reports count. Another's matter only where it waits.
  if (spool_->key().rank > 0) {
    finding.checkpoint_path.clear();
    finding.declaration.reset();
    if (finding.report && !finding.report->awaits_verdict) finding.report.reset();
  }
  if (std::string remark = finding.report ? quota_.trim(finding.report->metrics) : ""; !remark.empty()) {
    finding.remark = std::move(remark);
  }
  Entry entry{.finding = std::move(finding)};
  if (!entry.finding.checkpoint_path.empty()) claim(entry);
  if (offset) entry.cursor = {.offset = *offset, .checkpoints = checkpoints_};
  if (waiting_.empty() && !entry.handover) {
    store(std::move(entry));
    return;
  }
  waiting_.push_back(std::move(entry));
  if (waiting_.size() == 1) store_waiting();
}

void Collector::note_read(const Value& read) {
  if (read.is_string() && read.as_string().size() <= kLongestNameRead && params_read_.size() < kMostNamesRead) {
    params_read_.insert(read.as_string());
  } else {
    may_have_read_all_ = true;
  }
}

std::vector<std::string> Collector::params_read() const {
  if (may_have_read_all_) return {};
  return {params_read_.begin(), params_read_.end()};
}

// Claims the checkpoint at once, even behind a slow commit: the trial may be about to use the same path again.
void Collector::claim(Entry& entry) {
  const std::string& path = entry.finding.checkpoint_path;
  const std::string& working_dir = spool_->header().working_dir;
  checkpoints_ = first_free_number(spool_->key(), checkpoints_);
  try {
    entry.handover = claim_checkpoint(spool_->key(), checkpoints_++,
                                      path.starts_with('/') ? path : working_dir + "/" + path, working_dir);
  } catch (const std::runtime_error& error) {
    refuse_checkpoint(entry, error);
  }
}

void Collector::refuse_checkpoint(Entry& entry, const std::exception& error) {
  entry.finding.remark =
      "the checkpoint '" + printable(entry.finding.checkpoint_path) + "' was not kept: " + error.what();
  const auto* system_error = dynamic_cast<const os::Error*>(&error);
  if (system_error != nullptr && system_error->disk_full()) failure_ = error.what();
}

void Collector::store_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    if (const auto handover = std::exchange(waiting_.front().handover, std::nullopt)) {
      const auto commit = std::make_shared<Commit>();
      workers_->run([commit, handover = *handover] { commit->carry_out(handover); },
                    [this, commit](const std::optional<os::Error>& failure) {
                      Entry& entry = waiting_.front();
                      if (failure) {
                        refuse_checkpoint(entry, *failure);
                      } else if (commit->refusal) {
                        refuse_checkpoint(entry, *commit->refusal);
                      } else if (entry.finding.report) {
                        entry.finding.report->checkpoint = commit->saved;
                      }
                      store_waiting();
                      if (behind_) read_metrics();
                      on_progress_();
                    });
      return;
    }
    store(std::move(waiting_.front()));
  }
}

void Collector::store(Entry entry) {
  auto& report = entry.finding.report;
  auto& declaration = entry.finding.declaration;
  if (std::string& remark = entry.finding.remark; !remark.empty() && remarks_ < kMostRemarks) {
    if (++remarks_ == kMostRemarks) remark += " (further problems with this attempt's reports are not listed)";
    spool_->append(Remark{std::move(remark)}, report || declaration ? std::nullopt : entry.cursor);
  }
  if (declaration) spool_->append(std::move(*declaration), entry.cursor);
  if (!report) return;
  const bool awaits_verdict = report->awaits_verdict;
  const std::int64_t index = spool_->append(std::move(*report), entry.cursor);
  if (awaits_verdict) awaiting_report_ = index;
}

}  // namespace trimtab::agent
