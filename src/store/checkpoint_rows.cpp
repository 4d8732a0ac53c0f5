#include "store/checkpoint_rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "core/json.h"
#include "store/stored_form.h"

namespace trimtab::checkpoint_rows {
namespace {

// An updated row keeps its rowid, which gives the checkpoints' order.
void put(Database& database, TrialId trial, const Checkpoint& checkpoint) {
  database.run("INSERT INTO checkpoints VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body", trial,
               checkpoint.id, to_json(stored_form(checkpoint)));
}

// Which of one trial's checkpoints must be written again.
struct ChangedCheckpoints {
  std::size_t latest = 0;  // this many at the end of the trial's list
  std::set<CheckpointId> copied;
};

}  // namespace

void create_table(Database& database) {
  database.execute(
      "CREATE TABLE checkpoints (trial INTEGER NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (trial, id)) "
      "STRICT");
}

void put_all(Database& database, const Trial& trial) {
  for (const Checkpoint& checkpoint : trial.checkpoints) put(database, trial.id, checkpoint);
}

void update(Database& database, std::span<const Event> events, const Experiment& after) {
  std::map<TrialId, ChangedCheckpoints> changes;
  for (const Event& event : events) {
    if (const auto* released = std::get_if<CheckpointReleased>(&event.body))
      database.run("DELETE FROM checkpoints WHERE trial = ? AND id = ?", event.trial, released->checkpoint);
    if (event.trial == kNoTrial || after.run(event.trial).checkpoints.empty()) continue;
    ChangedCheckpoints& changed = changes[event.trial];
    if (const auto* report = std::get_if<Reported>(&event.body)) {
      // A report may add to the result of the checkpoint before it.
      changed.latest = std::max<std::size_t>(changed.latest, 1) + (report->checkpoint.empty() ? 0 : 1);
    } else if (const auto* copied = std::get_if<CheckpointCopied>(&event.body)) {
      changed.copied.insert(copied->checkpoint);
    } else if (const auto* moved = std::get_if<StateChanged>(&event.body);
               moved != nullptr && moved->state == TrialState::kStopped) {
      changed.latest += after.run(event.trial).checkpoints.size();
    }
  }
  for (const auto& [id, changed] : changes) {
    const Trial& trial = after.run(id);
    for (const Checkpoint& one : std::span(trial.checkpoints).last(std::min(changed.latest, trial.checkpoints.size())))
      put(database, id, one);
    for (const CheckpointId& copied : changed.copied) {
      if (const Checkpoint* one = trial.find_checkpoint(copied)) put(database, id, *one);
    }
  }
}

void load(Database& database, Trial& trial) {
  Query rows = database.query("SELECT body FROM checkpoints WHERE trial = ? ORDER BY rowid");
  for (rows.bind(trial.id); rows.step();) trial.checkpoints.push_back(checkpoint_from(parse_json(rows.text(0))));
}

void load(Database& database, std::deque<Trial>& trials) {
  for (Query rows = database.query("SELECT trial, body FROM checkpoints ORDER BY rowid"); rows.step();) {
    const TrialId id = rows.integer(0);
    const auto index = static_cast<std::size_t>(trial_of(id));
    if (index >= trials.size()) throw FormatError("a checkpoint's trial is missing");
    Trial& trial = trials[index];
    const auto run = std::ranges::find(trial.runs, id, &Trial::id);
    if (run == trial.runs.end() && id != trial.id) throw FormatError("a checkpoint's run is missing");
    (run == trial.runs.end() ? trial : *run).checkpoints.push_back(checkpoint_from(parse_json(rows.text(1))));
  }
}

}  // namespace trimtab::checkpoint_rows
