#pragma once
#include <functional>
#include <optional>
#include <string>

#include "executors/kubernetes/pods.h"
#include "os/subprocess.h"

namespace trimtab::kubernetes {

// One `kubectl get --watch` for all of an experiment's pods, started again whenever it ends.
class PodWatch {
 public:
  struct Handlers {
    std::function<void(Pod pod, bool gone)> on_pod;
    std::function<void()> on_gap;  // changes may have been missed
    // The watch's kubectl, which began at `started` by os::now_ms, has ended. This handler may destroy the watch.
    std::function<void(const os::ProgramResult& call, Millis started)> on_end;
  };

  PodWatch(os::EventLoop& loop, const Value& options, const std::string& selector, Handlers handlers);

 private:
  void start();

  os::EventLoop* loop_;
  os::Program command_;
  Handlers handlers_;
  std::optional<os::Subprocess> process_;
  os::Timer restart_;
  int short_lives_ = 0;
};

}  // namespace trimtab::kubernetes
