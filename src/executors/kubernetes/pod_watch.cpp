#include "executors/kubernetes/pod_watch.h"

#include "executors/client_calls.h"
#include "executors/kubernetes/kubectl.h"

namespace trimtab::kubernetes {

PodWatch::PodWatch(os::EventLoop& loop, const Value& options, const std::string& selector, Handlers handlers)
    : loop_(&loop),
      command_(
          kubectl_call(options, {"get", "pods", selector, "--watch", "--output-watch-events", "-o", "json"}).program),
      handlers_(std::move(handlers)),
      restart_(loop) {
  start();
}

void PodWatch::start() {
  constexpr Millis kGoodLife = 60'000;
  os::Subprocess::Task task{.program = command_};
  task.on_output = ObjectSplitter(0, [this](const Value& event) {
    if (event["object"]["kind"] == "Pod") handlers_.on_pod(read_pod(event["object"]), event["type"] == "DELETED");
  });
  task.on_end = [this, started = os::now_ms()](const os::ProgramResult& call) {
    short_lives_ = os::now_ms() - started < kGoodLife ? short_lives_ + 1 : 0;
    restart_.start(pause_after_failures(short_lives_), [this] {
      start();
      handlers_.on_gap();
    });
    const auto on_end = handlers_.on_end;
    on_end(call, started);
  };
  process_.emplace(*loop_, std::move(task));
}

}  // namespace trimtab::kubernetes
