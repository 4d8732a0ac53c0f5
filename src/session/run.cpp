// The part of Session that runs trials, by means of a controller.
#include "controller/controller.h"
#include "session/requests.h"
#include "user_algorithms/python_advisor.h"

namespace trimtab {

Session::RunReport Session::run(os::EventLoop& loop, std::function<void(std::span<const Event>)> on_stored) {
  RunReport report;
  const auto answer = [&](const Value& sent) {
    const SteeringRequest request = request_from_value(sent);
    SteeringResult result;
    const auto change = [&] {
      result.trials = carry_out(*this, request);
      result.is_running = std::holds_alternative<StopRequest>(request) || !engine_.is_ending();
    };
    controller_->steer(change, changes_configuration(request));
    if (!result.is_running) report.was_steered_late = true;
    return result.json();
  };
  if (!journal_) journal_.emplace(Journal::in_memory());
  Controller controller(loop, state_dir_, *journal_, engine_,
                        {.make_searcher = [this] { return search_advisor_for(experiment(), state_dir_); },
                         .make_scheduler = [this] { return schedule_advisor_for(experiment(), state_dir_); },
                         .on_request = answer,
                         .on_stored = std::move(on_stored)});
  if (!early_interrupt_.empty()) controller.interrupt(early_interrupt_);
  controller_ = &controller;
  try {
    report.hosts_left = controller.run();
  } catch (...) {
    controller_ = nullptr;
    throw;
  }
  controller_ = nullptr;
  return report;
}

void Session::interrupt(const std::string& reason) {
  if (controller_ != nullptr) return controller_->interrupt(reason);
  early_interrupt_ = reason;
}

}  // namespace trimtab
