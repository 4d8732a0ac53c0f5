#pragma once
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/checkpoints/handover.h"
#include "agent/reporting/metrics_tail.h"
#include "agent/reporting/report_quota.h"
#include "agent/spool.h"
#include "os/event_loop.h"
#include "os/worker_pool.h"

namespace trimtab::agent {

// Turns what a trial says into records in its spool, in order. A report with a checkpoint, and all that follow it,
// wait until the checkpoint is safe. It must not be destroyed before it is `settled`.
class Collector {
 public:
  // `on_progress` follows each batch that arrives from the loop, not those of a direct call.
  Collector(os::EventLoop& loop, os::WorkerPool& workers, Spool& spool, std::function<void()> on_progress);

  // Takes Launch::decisive_metrics.
  void set_decisive_metrics(const std::vector<std::string>& metrics);
  // Reads what is new in the metrics file. A large backlog is continued from the loop.
  void read_metrics();
  // As `read_metrics`, once nothing can write to the file any more.
  void read_last_metrics();
  // Adds a finding from the trial's output, or from the agent itself. Once the metrics file has numbered steps of the
  // objective, what the trial prints of the objective is dropped: it is an echo, whose lag would look like steps that
  // start over.
  void add(Finding finding);

  // Whether all that was asked for is in the spool.
  [[nodiscard]] bool settled() const { return waiting_.empty() && !behind_; }
  // The index of the latest report at which the trial waits, if there is a new one.
  std::optional<std::int64_t> take_awaiting_report() { return std::exchange(awaiting_report_, std::nullopt); }
  [[nodiscard]] bool trial_heeds_stop() const { return heeds_stop_; }
  // For Exit::params_read.
  [[nodiscard]] std::vector<std::string> params_read() const;
  // Why a checkpoint was not kept, if the disk had no room for it. Otherwise empty.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // Which limit on reports the trial has passed, if any. Nothing further is taken from the trial then.
  [[nodiscard]] const std::string& flood() const { return flood_; }

 private:
  struct Entry {
    Finding finding;
    std::optional<Cursor> cursor;
    std::optional<Handover> handover;  // set until the checkpoint is committed
  };

  void add(Finding finding, std::optional<std::int64_t> offset);
  void notice_flood();
  void note_read(const Value& read);
  void claim(Entry& entry);
  void refuse_checkpoint(Entry& entry, const std::exception& error);
  void store_waiting();
  void store(Entry entry);

  os::WorkerPool* workers_;
  Spool* spool_;
  std::function<void()> on_progress_;
  MetricsTail tail_;
  os::Timer continuation_;
  std::deque<Entry> waiting_;  // the first is being committed
  std::int64_t checkpoints_;
  bool behind_ = false;
  bool last_read_ = false;
  bool heeds_stop_ = false;
  int remarks_ = 0;
  std::optional<std::int64_t> awaiting_report_;
  std::string failure_;
  ReportQuota quota_;
  std::string objective_;
  bool file_has_steps_ = false;
  Millis began_;
  std::string flood_;
  std::set<std::string> params_read_;
  bool may_have_read_all_;
};

}  // namespace trimtab::agent
