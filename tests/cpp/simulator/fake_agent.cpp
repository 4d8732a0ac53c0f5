#include "simulator/fake_agent.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/json.h"
#include "simulator/check.h"

namespace trimtab::simulator {
namespace {

std::string variable_of(const Launch& launch, std::string_view name) {
  const auto found = std::ranges::find(launch.env, name, &NamedText::name);
  return found == launch.env.end() ? "" : found->text;
}

// The workers of a host see each other's cards, unless two share one.
std::vector<std::string> own_cards(const Launch& launch, std::int64_t each) {
  std::vector<std::string> cards = split(variable_of(launch, "CUDA_VISIBLE_DEVICES"), ',');
  if (std::ssize(cards) != each * parse_integer(variable_of(launch, "LOCAL_WORLD_SIZE")).value_or(1)) return cards;
  const auto first = cards.begin() + (each * parse_integer(variable_of(launch, "LOCAL_RANK")).value_or(0));
  return {first, first + each};
}

// The program's own default stands in for a missing "x".
double x_of(const Params& params) { return params.find("x") != nullptr ? params["x"].as_number() : 0.3; }

double noise_in(const Params& params, std::uint64_t metric) {
  if (params.find("noise") == nullptr) return 0;
  const auto whole = [&params](const char* name) {
    return static_cast<std::uint64_t>(params[name].maybe_int().value_or(-1));
  };
  Random random(std::bit_cast<std::uint64_t>(x_of(params)) + metric, (whole("seed") * 16) + whole("fold"));
  return params["noise"].as_number() * random.uniform(-1, 1);
}

// What a function asks for in a sweep that learns its space: "x", and above 0.5 also "y" in a range up to "x".
Declaration ask_for_values(const Value& offer) {
  Random random(static_cast<std::uint64_t>(offer["trial"].as_int()));
  Declaration declared;
  const auto ask = [&](const char* name, double high) {
    const Value& entry = offer["values"][name];
    const double drawn = random.uniform();
    const bool is_exact = entry["given"].is_true() || entry["high"] == high;
    declared.ranges.set(name, Value::map({{"type", "float"}, {"low", 0.0}, {"high", high}}));
    return declared.params
        .set(name, is_exact ? entry["value"] : Value(high * entry["position"].maybe_number().value_or(drawn)))
        .as_number();
  };
  if (const double x = ask("x", 1); x > 0.5) ask("y", x);
  return declared;
}

}  // namespace

double loss_at(const Params& params, std::int64_t step) {
  return x_of(params) + noise_in(params, 0) + static_cast<double>(step);
}

double size_of(const Params& params) { return 1 - x_of(params) + noise_in(params, 1); }

Welcome FakeAgent::connect() {
  connected_ = true;
  Welcome welcome{.host = host_, .checkpoints = {disk_->begin(), disk_->end()}};
  for (const auto& [key, job] : jobs_) welcome.held.push_back(key);
  return welcome;
}

KnownAttempts FakeAgent::release_unknown(KnownAttempts known) {
  for (const auto& [key, job] : jobs_) known.compare(key, job.launch.placed);
  std::erase_if(jobs_, [&known](const auto& entry) {
    check(known.includes(entry.first) || entry.second.forgotten,
          "only forgotten attempts are unknown:", entry.first.text());
    return !known.includes(entry.first);
  });
  return known;
}

void FakeAgent::note_rollback(const KnownAttempts& known) {
  for (auto& [key, job] : jobs_) {
    KnownAttempts here = known;
    here.compare(key, job.launch.placed);
    job.forgotten = job.forgotten || !here.includes(key);
  }
}

void FakeAgent::disconnect() {
  connected_ = false;
  in_flight.clear();
  for (auto& [key, job] : jobs_) {
    job.followed = false;
    job.waits_at.reset();
  }
}

void FakeAgent::add_running(std::set<TrialId>& trials) const {
  for (const auto& [key, job] : jobs_) {
    if (job.alive && !job.forgotten && !accounts_->given_up.contains(key)) trials.insert(key.trial);
  }
}

void FakeAgent::take_notice(const StopAttempt& stop) {
  Job& job = jobs_[stop.key];
  if (job.stop && (job.stop->when != StopAttempt::When::kUndecided || stop.when != StopAttempt::When::kAtStep)) return;
  job.stop = stop;
  if (stop.when != StopAttempt::When::kNow) job.waits_at.reset();
}

void FakeAgent::handle(const AgentCommand& command, Millis now) {
  if (const auto* begin = std::get_if<StartAttempt>(&command)) {
    start(*begin, now);
  } else if (const auto* stop = std::get_if<StopAttempt>(&command); stop != nullptr && jobs_.contains(stop->key)) {
    take_notice(*stop);
  } else if (const auto* go = std::get_if<Proceed>(&command); go != nullptr && jobs_.contains(go->key)) {
    if (jobs_[go->key].waits_at == go->index) jobs_[go->key].waits_at.reset();
  } else if (const auto* release = std::get_if<ReleaseAttempt>(&command)) {
    const auto job = jobs_.find(release->key);
    check(
        job == jobs_.end() || !job->second.alive || job->second.forgotten || accounts_->given_up.contains(release->key),
        "a running attempt is not released", release->key.text());
    if (job != jobs_.end()) jobs_.erase(job);
  } else if (const auto* drop = std::get_if<DropCheckpoint>(&command)) {
    disk_->erase(drop->id);
  }
}

void FakeAgent::start(const StartAttempt& start, Millis now) {
  if (!jobs_.contains(start.key) && start.from > 0) {
    in_flight.push_back({start.key, start.from, now, Exit{.cause = Exit::Cause::kLost, .detail = "unknown"}});
    return;
  }
  const bool is_new = !jobs_.contains(start.key);
  Job& job = jobs_[start.key];
  if (is_new) {
    check(accounts_->ever_started.insert(start.key).second, "no attempt starts twice:", start.key.text());
    const bool can_restore = start.launch.restore.empty() || disk_->contains(start.launch.restore);
    check(can_restore || accounts_->may_be_gone(start.launch.restore),
          "no restore meets a missing checkpoint:", start.launch.restore);
    job = {.launch = start.launch, .step = start.launch.restore_step, .alive = true, .followed = true};
    check_cards();
    if (!can_restore) return emit(start.key, job, now, Exit{.cause = Exit::Cause::kNoCheckpoint, .detail = kNoFolder});
    if (!accounts_->is_healed && random_->chance(behaviour_.trouble_chance))
      return emit(start.key, job, now, Exit{.cause = Exit::Cause::kHostTrouble, .detail = kNoProcess});
    job.followed = false;
    check_meeting(start);
    emit(start.key, job, now, Spawned{.pid = 1, .meeting_point = "at:" + start.key.text()});
    if (!start.launch.files.empty()) {
      const Declaration declared = ask_for_values(parse_json(start.launch.files.front().text));
      for (const auto& [name, value] : declared.params.members()) job.launch.params.set(name, value);
      emit(start.key, job, now, declared);
    }
  }
  check(!job.forgotten, "no attempt takes over a forgotten one:", start.key.text());
  check(start.from <= std::ssize(job.records), "no record is counted that was never made");
  job.followed = true;
  in_flight.insert(in_flight.end(), job.records.begin() + start.from, job.records.end());
}

void FakeAgent::check_meeting(const StartAttempt& start) {
  const AttemptKey leader = start.key.of_rank(0);
  if (start.key == leader) return void(accounts_->meeting_points.insert(leader));
  check(accounts_->meeting_points.contains(leader) && variable_of(start.launch, "MASTER_PORT") == leader.text(),
        "a worker is told where its own rank 0 is:", start.key.text());
}

void FakeAgent::check_cards() const {
  std::map<std::string, double> load;
  for (const auto& [key, job] : jobs_) {
    if (!job.alive || behaviour_.gpu_share == 0 || host_.gpus.empty()) continue;
    const std::int64_t each = std::llround(std::ceil(behaviour_.gpu_share));
    const std::vector<std::string> cards = own_cards(job.launch, each);
    check(std::ssize(cards) == each, "a trial gets the cards it asked for");
    for (const std::string& card : cards) {
      check((load[card] += std::min(behaviour_.gpu_share, 1.0)) <= 1 + 1e-9, "no GPU is overbooked:", card);
    }
  }
}

void FakeAgent::work(Millis now) {
  std::vector<AttemptKey> ready;
  for (const auto& [key, job] : jobs_) {
    if (job.alive && (!job.waits_at || job.stop)) ready.push_back(key);
  }
  if (ready.empty()) return;
  const AttemptKey key = ready[random_->below(ready.size())];
  Job& job = jobs_[key];
  const bool is_terminated = job.stop && random_->chance(job.stop->when == StopAttempt::When::kNow ? 0.6 : 0.1);
  const bool is_at_last_step =
      job.stop && job.stop->when != StopAttempt::When::kUndecided && job.step >= job.stop->step;
  if (job.waits_at && !is_terminated && !is_at_last_step) return;
  if (is_terminated || (is_at_last_step && (job.waits_at || job.stop->step > 0))) {
    emit(key, job, now, Exit{.cause = Exit::Cause::kStopped});
  } else if (job.step >= behaviour_.steps) {
    emit(key, job, now, Exit{});
  } else if (random_->chance(behaviour_.failure_chance)) {
    constexpr std::array kCauses = {Exit::Cause::kExited, Exit::Cause::kSignaled, Exit::Cause::kTimedOut};
    emit(key, job, now, Exit{.cause = kCauses.at(random_->below(kCauses.size())), .code = 1, .detail = "bad luck"});
  } else if (random_->chance(0.03)) {
    emit(key, job, now, Remark{"a line was not JSON"});
  } else {
    report(key, job, now);
  }
}

void FakeAgent::report(AttemptKey key, Job& job, Millis now) {
  const std::int64_t previous = job.step;
  job.step = std::min(behaviour_.steps, job.step + (random_->chance(0.1) ? 2 : 1));
  const double loss = random_->chance(0.02) ? NAN : loss_at(job.launch.params, job.step);
  const bool shows_bar = behaviour_.shows_bar && !behaviour_.waits_for_verdicts && key.rank == 0;
  if (shows_bar) {
    const Value stale = Value::map({{"loss", loss_at(job.launch.params, previous)}, {"serial", ++accounts_->serial}});
    emit(key, job, now, Report{.step = job.step, .metrics = stale, .provisional = true});
  }
  Report made{.step = job.step, .metrics = Value::map({{"loss", loss}, {"serial", ++accounts_->serial}})};
  if (behaviour_.reports_size) made.metrics.set("size", size_of(job.launch.params));
  const bool holds = job.stop && job.stop->when == StopAttempt::When::kUndecided;
  made.awaits_verdict =
      behaviour_.waits_for_verdicts && job.followed && (holds || job.launch.decision_steps.reached(previous, job.step));
  if (key.rank > 0 && !made.awaits_verdict) return;
  if (key.rank == 0 && !job.forgotten) accounts_->owed[key].insert(accounts_->serial);
  if (key.rank == 0 && random_->chance(behaviour_.checkpoint_chance)) {
    made.checkpoint = {key.text() + "." + std::to_string(accounts_->serial), 1};
    disk_->insert(made.checkpoint->id);
  }
  made.provisional = shows_bar && !made.checkpoint;
  if (made.awaits_verdict) job.waits_at = std::ssize(job.records);
  emit(key, job, now, std::move(made));
}

void FakeAgent::emit(AttemptKey key, Job& job, Millis now, decltype(AttemptRecord::body) body) {
  if (std::holds_alternative<Exit>(body)) job.alive = false;
  job.records.push_back({key, std::ssize(job.records), now, std::move(body)});
  if (job.followed) in_flight.push_back(job.records.back());
}

void FakeAgent::terminate(Millis now) {
  for (auto& [key, job] : jobs_) {
    if (job.alive) emit(key, job, now, Exit{.cause = Exit::Cause::kLost, .detail = "its agent died"});
  }
}

void FakeAgent::die(bool keeps_spools, Millis now) {
  disconnect();
  terminate(now);
  if (keeps_spools) return;
  for (const auto& [key, job] : jobs_) {
    if (job.forgotten) continue;
    accounts_->ever_started.erase(key);
    accounts_->owed.erase(key);
  }
  jobs_.clear();
}

}  // namespace trimtab::simulator
