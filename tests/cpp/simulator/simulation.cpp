#include "simulator/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "core/runs.h"
#include "engine/engine.h"
#include "engine/steering.h"
#include "os/process.h"
#include "simulator/auditor.h"
#include "simulator/check.h"
#include "simulator/journal_folder.h"
#include "simulator/scenario.h"
#include "store/stored_form.h"

namespace trimtab::simulator {
namespace {

constexpr int kStepsWithFaults = 1200;
constexpr int kStepsWithFaultsInRace = 400;
constexpr int kMostSteps = 50'000;
constexpr double kChanceOfRealFolder = 0.3;

class Simulation {
 public:
  Simulation(std::uint64_t seed, Tally& tally)
      : random_(seed),
        scenario_(random_scenario(random_)),
        fleet_(random_, scenario_, tally),
        fault_chance_(random_.uniform(0, 0.06)),
        tally_(&tally) {
    random_.chance(kChanceOfRealFolder) ? void(folder_.emplace())
                                        : void(in_memory_ = std::make_shared<Journal>(Journal::in_memory()));
  }

  void run() {
    start_controller();
    for (; !has_ended(); ++step_) {
      check(step_ < kMostSteps, "every run ends");
      now_ += static_cast<Millis>(random_.below(100));
      if (process_) process_->engine.set_time(now_);
      if (step_ == faults_end_) fleet_.heal();
      if (suspended_ && random_.chance(0.02)) wake_suspended_controller();
      step_ < faults_end_&& random_.chance(fault_chance_) ? inject_fault() : take_step();
      auditor_.check_running(fleet_);
    }
    wind_up();
    check_journal(*process_->journal, auditor_.experiment());
    auditor_.check_end(fleet_);
  }

 private:
  struct Lane {
    std::unique_ptr<Advisor> advisor;
    std::deque<Question> questions;
  };

  // All that a crash of the controller takes away.
  struct Process {
    explicit Process(std::shared_ptr<Journal> opened) : journal(std::move(opened)), engine(journal->load(revision)) {}

    std::shared_ptr<Journal> journal;
    std::int64_t revision = 0;  // the latest that this process has seen
    Engine engine;
    std::vector<Lane> lanes;
    std::vector<Event> unstored;
    std::vector<Order> unsent;
    bool holds_race = false;  // as `trimtab confirm` does, and so leaves the search alone
  };

  // What is to hold again once the journal's copy is put back.
  struct Backup {
    Auditor auditor;
    std::map<TrialId, std::int64_t> attempts_ended;
    std::int64_t revision = 0;
  };

  void start_controller() {
    process_ = std::make_unique<Process>(folder_ ? std::make_shared<Journal>(folder_->open()) : in_memory_);
    trace(fmt::format("a controller starts at revision {}", process_->revision));
    Engine& engine = process_->engine;
    engine.set_time(now_);
    if (!engine.experiment().is_configured())
      engine.configure({std::make_shared<Configuration>(scenario_.configuration)});
    request_race_if_due();
    fleet_.attach([&engine](const HostId& host, HostUpdate news) { engine.receive(host, std::move(news)); },
                  engine.experiment());
    engine.begin_run(scenario_.executors);
    sweep_checkpoints();
    replace_advisors();
  }

  // The user asks for a race after the sweep or in its middle, and may continue an open race by either command.
  void request_race_if_due() try {
    const bool is_open = process_->engine.experiment().status().race.stage != Race::Stage::kOver;
    const bool is_due = scenario_.race && (has_sweep_ended_ || random_.chance(0.05));
    if (!is_due && !(is_open && random_.chance(0.3))) return;
    process_->engine.request_race(std::exchange(scenario_.race, std::nullopt).value_or(RaceRequest{}));
    process_->holds_race = true;
  } catch (const InputError&) {
    count("refused requests");
  }

  void replace_advisors() {
    const Experiment& experiment = process_->engine.experiment();
    process_->lanes.clear();
    process_->lanes.push_back({make_search_advisor(experiment.configuration())});
    std::vector<Progress> curves;
    if (auto scheduler = make_schedule_advisor(experiment.configuration())) {
      process_->lanes.push_back({std::move(scheduler)});
      curves = process_->journal->learning_curves(experiment);
    }
    process_->engine.brief_advisors(curves);
  }

  // An interrupted run is continued, so that every seed reaches its real end.
  bool has_ended() {
    if (!process_ || process_->engine.is_running()) return false;
    settle(true);
    if (!process_) return false;
    const RunStatus& status = auditor_.experiment().status();
    if (status.state != RunState::kInterrupted && !status.reason.starts_with("no host") &&
        !status.reason.starts_with("not even") && !status.reason.starts_with("no trial can start")) {
      has_sweep_ended_ = true;
      if (!scenario_.race && !process_->holds_race) return true;
    }
    drop_controller();
    return false;
  }

  // Acts as a further run would that finds nothing to do.
  void wind_up() {
    suspended_.reset();
    fleet_.finish(auditor_.experiment());
    sweep_checkpoints();
    settle(true);
    fleet_.deliver_all_orders();
  }

  void take_step() {
    const std::size_t action = random_.below(10);
    if (action < 2) return fleet_.work(now_);
    if (!process_) return action == 2 ? start_controller() : void();
    if (action < 7) return fleet_.communicate(now_);
    if (action < 8) return let_advisor_answer();
    settle(random_.chance(0.5));
  }

  void sweep_checkpoints() {
    const std::vector<CheckpointId> on_disk(fleet_.state_folder.begin(), fleet_.state_folder.end());
    process_->engine.drop_stray_checkpoints(on_disk);
  }

  void let_advisor_answer() {
    Lane& lane = process_->lanes[random_.below(process_->lanes.size())];
    for (std::optional<Advice> advice; !advice && !lane.questions.empty(); lane.questions.pop_front()) {
      advice = lane.advisor->answer(lane.questions.front());
      if (!advice) continue;
      std::visit([](const auto& answer) { check(answer.failure.empty(), "no advisor fails:", answer.failure); },
                 *advice);
      process_->engine.receive(*advice);
    }
  }

  void settle(bool commits) {
    Process& process = *process_;
    Output output = process.engine.settle();
    for (const Question& question : output.questions) check_progress(question);
    for (Lane& lane : process.lanes)
      lane.questions.insert(lane.questions.end(), output.questions.begin(), output.questions.end());
    std::ranges::move(output.events, std::back_inserter(process.unstored));
    std::ranges::move(output.orders, std::back_inserter(process.unsent));
    if (!commits) return;
    if (!commit(process)) return drop_controller();
    for (Order& order : std::exchange(process.unsent, {})) {
      auditor_.sent(order);
      fleet_.carry_out(std::move(order));
    }
  }

  bool commit(Process& process) {
    const bool is_superseded = process.revision != revision_;
    try {
      process.journal->append(process.unstored, process.engine.experiment());
    } catch (const StorageError& error) {
      check(is_superseded, "only a superseded controller is refused:", error.what());
      count("superseded controllers");
      return false;
    }
    check(!is_superseded || process.unstored.empty(), "a superseded controller stores nothing");
    process.revision += std::ssize(process.unstored);
    revision_ += std::ssize(process.unstored);
    for (const Event& event : process.unstored) {
      if (is_traced_)
        trace(fmt::format("trial {}: {} {}", event.trial, kind_of(event.body), to_json(stored_form(event.body))));
    }
    auditor_.stored(process.unstored);
    for (const Event& event : std::exchange(process.unstored, {})) note(event);
    return true;
  }

  // A second controller has started, or is about to. If this controller commits first, it then crashes.
  void wake_suspended_controller() {
    const std::unique_ptr<Process> woken = std::move(suspended_);
    woken->engine.set_time(now_);
    woken->engine.end_run(RunState::kInterrupted, "Ctrl-C");
    std::ranges::move(woken->engine.settle().events, std::back_inserter(woken->unstored));
    commit(*woken);
  }

  void touch_folder() {
    if (random_.chance(0.4)) {
      fleet_.detach();
      suspended_ = std::move(process_);
    } else if (!backup_) {
      folder_->back_up(*process_->journal);
      backup_ = {auditor_, attempts_ended_, revision_};
    } else {
      drop_controller();
      suspended_.reset();
      folder_->put_backup_back();
      trace("the backup is put back");
      if (backup_->revision < revision_) count("journals that fell behind");
      auditor_.go_back_to(backup_->auditor);
      attempts_ended_ = backup_->attempts_ended;
      revision_ = backup_->revision;
      backup_.reset();
      fleet_.note_rollback(auditor_.experiment());
    }
  }

  void check_progress(const Question& question) const {
    const auto* progress = std::get_if<Progress>(&question);
    if (progress == nullptr || std::isnan(progress->loss)) return;
    const Trial& trial = process_->engine.experiment().run(progress->trial);
    check(run_number(trial.id) == 0, "the scheduler sees only first runs");
    Params params = params_of_run(trial);
    // A further attempt has yet to ask for the value that the earlier ones had.
    if (!trial.offer.is_null() && trial.ranges.is_null()) params.set("x", trial.offer["x"]["value"]);
    check(progress->loss == loss_at(params, progress->step),
          "a step is judged on its last value:", std::to_string(progress->step) + " of " + to_json(stored_form(trial)));
  }

  void note(const Event& event) {
    count(std::string(kind_of(event.body)));
    const auto* created = std::get_if<TrialCreated>(&event.body);
    const auto* changed = std::get_if<StateChanged>(&event.body);
    const auto* started = std::get_if<AttemptStarted>(&event.body);
    if (created != nullptr) count(std::string(name_of(created->source)));
    if (changed != nullptr) count(std::string(name_of(changed->state)));
    if (started != nullptr && !started->restore.empty()) count("restores");
    if (started != nullptr && !started->peers.empty())
      count(started->peers.back().host == started->placement.host ? "gangs on one host" : "gangs across hosts");
    if (const auto* halt = std::get_if<Halt>(&event.body); halt != nullptr && halt->step)
      count("gangs stopped in step");
    note_repeats(event);
    if (const auto* end = std::get_if<AttemptEnd>(&event.body)) {
      count("attempts " + std::string(name_of(end->outcome)));
      if (end->reason.ends_with(kNoProcess)) count("starts that failed");
      if (end->reason.ends_with(kNoFolder)) count("checkpoints that were gone");
      const std::int64_t number = attempts_ended_[event.trial]++;
      const Attempt& attempt = auditor_.experiment().run(event.trial).attempts.at(static_cast<std::size_t>(number));
      for (std::int64_t rank = 0; rank < attempt.size(); ++rank)
        fleet_.note_end({event.trial, number, rank}, host_of(attempt.worker(rank).placement), *end, attempt.is_gang);
    }
  }

  void note_repeats(const Event& event) {
    if (const auto* role = std::get_if<RunRole>(&event.body); role != nullptr && run_number(event.trial) > 0)
      count(fmt::format("further {} runs", name_of(role->purpose)));
    if (const auto* standing = std::get_if<Standing>(&event.body); standing != nullptr && standing->skips_runs)
      count("trials that skipped runs");
    if (const auto* ended = std::get_if<RunEnded>(&event.body)) count("ends by " + split(ended->reason, ' ').front());
    const auto* race = std::get_if<Race>(&event.body);
    if (race == nullptr) return;
    if (race->stage == Race::Stage::kOver) count(race->runs_agree ? "races of exact values" : "races of noisy values");
    if (race->stage == Race::Stage::kOver && race->is_requested) count("requested races");
    // A race comes late, when the faults would be over.
    if (!std::exchange(has_raced_, true)) faults_end_ = std::max(faults_end_, step_ + kStepsWithFaultsInRace);
  }

  void inject_fault() {
    if (!process_) return;
    if (folder_ && random_.chance(0.3)) return touch_folder();
    const std::size_t fault = random_.below(14);
    if (fault < 4) {
      count("controller crashes");
      if (auditor_.experiment().status().race.stage != Race::Stage::kOver) count("crashes in a race");
      drop_controller();
    } else if (fault < 11) {
      fleet_.inject_fault(now_);
    } else {
      meddle();
    }
  }

  void drop_controller() {
    fleet_.detach();
    if (random_.chance(0.1)) check_journal(*process_->journal, auditor_.experiment());
    process_.reset();
  }

  void meddle() try {
    settle(true);
    if (!process_) return;
    Engine& engine = process_->engine;
    if (!engine.is_running()) return;
    const auto any_trial = static_cast<TrialId>(random_.below(engine.experiment().trials().size() + 1));
    const Space& space = engine.experiment().spec().space;
    switch (random_.below(5)) {
      case 0: engine.add_trial(space.decode(space.sample(random_))); break;
      case 1: engine.cancel_trials({any_trial}); break;
      case 2: engine.retry_trials(random_.chance(0.5) ? std::vector<TrialId>() : std::vector{any_trial}); break;
      case 3: engine.end_run(RunState::kInterrupted, "Ctrl-C"); break;
      default: change_limits();
    }
  } catch (const InputError&) {
    count("refused requests");
  }

  void change_limits() {
    const Experiment& experiment = process_->engine.experiment();
    auto changed = std::make_shared<Configuration>(experiment.configuration());
    Spec& spec = changed->spec;
    spec.limits.concurrency = 1 + random_.below(4);
    if (spec.limits.runs && random_.chance(0.5)) spec.limits.runs = 4 + random_.below(16);
    if (spec.repeat.is_list() && spec.repeat.values.size() < 4 && random_.chance(0.5)) {
      spec.repeat.values.emplace_back(10 + std::ssize(spec.repeat.values));
      check_change_of_repeat(experiment, spec.repeat);
      count("lists that grew");
    }
    process_->engine.configure({changed});
    replace_advisors();
  }

  void count(const std::string& what) { ++(*tally_)[what]; }
  void trace(std::string_view what) const {
    if (is_traced_) fmt::print("{} {}\n", now_, what);
  }

  bool is_traced_ = os::environment_variable("SIMULATOR_TRACE").has_value();
  Random random_;
  Scenario scenario_;
  FakeFleet fleet_;
  double fault_chance_;
  Tally* tally_;
  int step_ = 0;
  int faults_end_ = kStepsWithFaults;
  bool has_raced_ = false;
  bool has_sweep_ended_ = false;
  Millis now_ = 1'000'000;
  std::optional<JournalFolder> folder_;
  std::shared_ptr<Journal> in_memory_;  // used in place of the folder where possible, for speed
  std::int64_t revision_ = 0;
  std::optional<Backup> backup_;
  Auditor auditor_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Process> suspended_;
  std::map<TrialId, std::int64_t> attempts_ended_;
};

}  // namespace

void simulate(std::uint64_t seed, Tally& tally) { Simulation(seed, tally).run(); }

}  // namespace trimtab::simulator
