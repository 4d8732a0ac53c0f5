#include "agent/host.h"

#include <fmt/core.h>

#include <algorithm>
#include "agent/gpu/usage.h"
#include "agent/gpu/visibility.h"
#include "agent/process/leftovers.h"
#include "os/capacity.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

constexpr Millis kProbeEvery = 3000;
// The driver lists a process, and counts its memory, for a moment after it has gone.
constexpr Millis kDriverLag = 2000;

}  // namespace

HostFacts describe_host(const wire::Hello& hello, const std::optional<GpuSurvey>& survey,
                        const std::set<std::string>& own_gpus) {
  const os::Capacity capacity = os::usable_capacity();
  HostFacts host{.name = os::host_name(),
                 .cpus = hello.options["cpus"].maybe_number().value_or(capacity.cpus),
                 .memory_bytes = capacity.memory_bytes,
                 .gpu_note = "not looked for, since no trial asks for one"};
  if (!survey) return host;
  const GpuList list = offered_gpus(hello.env, *survey, hello.options["gpus"]);
  host.gpu_note = list.note;
  const bool checks_use = !hello.options["use_busy_gpus"].is_true();
  std::set<std::string> shared;
  for (const VisibleGpu& gpu : list.gpus) {
    const bool is_checked = checks_use && gpu.device != nullptr;
    if (is_checked && has_other_process(*gpu.device) && !own_gpus.contains(gpu.id)) shared.insert(gpu.id);
    const std::string user = is_checked ? other_user_of(*gpu.device, own_gpus.contains(gpu.id)) : "";
    host.gpus.push_back({.id = gpu.id, .used_by = user});
    if (!checks_use || !user.empty()) continue;
    const std::string remark = is_checked ? remark_on_free(*gpu.device) : "cannot be checked for other users";
    if (!remark.empty()) host.gpu_note += fmt::format("; GPU {} {}", printable(gpu.id), remark);
  }
  // Of equally loaded cards the first is taken, and an empty one is the better choice.
  std::ranges::stable_partition(host.gpus,
                                [&shared](const Gpu& gpu) { return !gpu.used_by.empty() || !shared.contains(gpu.id); });
  return host;
}

HostMonitor::HostMonitor(os::EventLoop& loop, os::WorkerPool& workers, OwnGpus own_gpus)
    : workers_(&workers), own_gpus_(std::move(own_gpus)), next_probe_(loop) {}

void HostMonitor::start(wire::Hello hello, std::function<void(const HostFacts&)> on_facts) {
  stop();
  hello_ = std::move(hello);
  on_facts_ = std::move(on_facts);
  if (hello_.want_gpus) {
    probe();
  } else {
    publish(describe_host(hello_, std::nullopt, {}));
  }
}

void HostMonitor::stop() {
  ++session_;
  next_probe_.cancel();
  published_.clear();
  survey_.reset();
}

std::optional<GpuVendor> HostMonitor::gpu_vendor() const {
  return survey_ ? std::optional(survey_->vendor) : std::nullopt;
}

void HostMonitor::probe() {
  const auto survey = std::make_shared<GpuSurvey>();
  workers_->run([survey, env = hello_.env, earlier = survey_] { *survey = survey_gpus(env, owner_mark(), earlier); },
                [this, survey, session = session_, started = os::monotonic_ms()](const std::optional<os::Error>&) {
                  if (session != session_) return;
                  next_probe_.start(kProbeEvery, [this] { probe(); });
                  // A query that fails now and then takes no card away.
                  if (published_.empty() || survey->failure.empty()) {
                    survey_ = std::move(*survey);
                    publish(describe_host(hello_, survey_, own_gpus_(started - kDriverLag)));
                  }
                });
}

void HostMonitor::publish(const HostFacts& facts) {
  const std::string encoded = wire::encode(facts);
  if (std::exchange(published_, encoded) != encoded) on_facts_(facts);
}

}  // namespace trimtab::agent
