#pragma once
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "agent/gpu/survey.h"
#include "agent/protocol/wire.h"
#include "os/event_loop.h"
#include "os/worker_pool.h"

namespace trimtab::agent {

// What this host offers under the hello's environment and options. Without a survey it offers no GPUs.
// `own_gpus` are those given to our trials, on which a user that cannot be identified is taken to be one of them.
HostFacts describe_host(const wire::Hello& hello, const std::optional<GpuSurvey>& survey,
                        const std::set<std::string>& own_gpus);

// Surveys the GPUs every few seconds, and reports the host's facts whenever they change.
class HostMonitor {
 public:
  using OwnGpus = std::function<std::set<std::string>(Millis since)>;

  HostMonitor(os::EventLoop& loop, os::WorkerPool& workers, OwnGpus own_gpus);

  // Calls `on_facts` as soon as they are known, which may be within this call, and again whenever they change.
  void start(wire::Hello hello, std::function<void(const HostFacts&)> on_facts);
  void stop();
  // The vendor of the cards that are offered. Nullopt if none were looked for.
  [[nodiscard]] std::optional<GpuVendor> gpu_vendor() const;

 private:
  void probe();
  void publish(const HostFacts& facts);

  os::WorkerPool* workers_;
  OwnGpus own_gpus_;
  os::Timer next_probe_;
  wire::Hello hello_;
  std::function<void(const HostFacts&)> on_facts_;
  std::optional<GpuSurvey> survey_;  // the one that was last published
  std::string published_;            // the facts that were last published, encoded
  int session_ = 0;                  // rises with each controller, so that an earlier one's probe is ignored
};

}  // namespace trimtab::agent
