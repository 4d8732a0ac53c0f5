#include "executors/executor.h"

#include "os/channel.h"

namespace trimtab {
namespace {

constexpr Millis kDismissTimeout = 10'000;

class StreamLink final : public AgentLink {
 public:
  StreamLink(os::EventLoop& loop, os::File input, os::File output, const wire::Hello& hello, AgentHandlers handlers,
             std::function<void()> on_gone)
      : handlers_(std::make_shared<const AgentHandlers>(std::move(handlers))),
        on_gone_(std::move(on_gone)),
        channel_(loop, std::move(input), std::move(output),
                 {.on_line = [this](std::string_view line) { on_line(line); },
                  .on_drained_input = [this] { deliver_records(); },
                  .on_closed = [this](const std::string& reason) { on_closed(reason); }}) {
    channel_.send(wire::encode(hello));
    channel_.flush();
  }

  void send(const AgentCommand& command) override { channel_.send(wire::encode(command)); }
  void flush() override { channel_.flush(); }

  void ping() override { channel_.send(wire::encode(wire::Ping{})); }
  void vacate() override { channel_.send(wire::encode(wire::Dismiss{.at_once = true, .vacate = true})); }

  void dismiss() override {
    channel_.send(wire::encode(wire::Dismiss{.at_once = true}));
    if (channel_.await_close(kDismissTimeout)) note_gone();
  }

 private:
  // A handler may destroy this link, so each is called through a copy, as the last thing done.
  template <typename Argument>
  void call(std::function<void(Argument)> AgentHandlers::* which, Argument argument) const {
    const std::shared_ptr<const AgentHandlers> handlers = handlers_;
    if ((*handlers).*which) ((*handlers).*which)(std::move(argument));
  }

  void on_line(std::string_view line) {
    wire::FromAgent message;
    try {
      message = wire::decode_from_agent(line);
      if (const auto* refusal = std::get_if<wire::Refusal>(&message)) wire::throw_refusal(*refusal);
    } catch (const std::runtime_error& error) {
      if (!handlers_->on_refused) throw;
      return call(&AgentHandlers::on_refused, std::string(error.what()));
    }
    if (auto* record = std::get_if<AttemptRecord>(&message)) {
      records_.push_back(std::move(*record));
    } else if (auto* welcome = std::get_if<Welcome>(&message)) {
      call(&AgentHandlers::on_welcome, std::move(*welcome));
    } else if (auto* host = std::get_if<HostFacts>(&message)) {
      call(&AgentHandlers::on_host, std::move(*host));
    } else {
      call(&AgentHandlers::on_pong, std::get<wire::Pong>(message));
    }
  }

  void deliver_records() {
    if (!records_.empty()) call(&AgentHandlers::on_records, std::exchange(records_, {}));
  }

  void on_closed(const std::string& reason) {
    note_gone();
    call(&AgentHandlers::on_closed, "the agent is gone (" + reason + ")");
  }

  void note_gone() {
    if (on_gone_) std::exchange(on_gone_, nullptr)();
  }

  std::shared_ptr<const AgentHandlers> handlers_;
  std::function<void()> on_gone_;
  std::vector<AttemptRecord> records_;
  os::Channel channel_;
};

}  // namespace

std::unique_ptr<AgentLink> link_over_stream(os::EventLoop& loop, os::File input, os::File output,
                                            const wire::Hello& hello, AgentHandlers handlers,
                                            std::function<void()> on_gone) {
  return std::make_unique<StreamLink>(loop, std::move(input), std::move(output), hello, std::move(handlers),
                                      std::move(on_gone));
}

}  // namespace trimtab
