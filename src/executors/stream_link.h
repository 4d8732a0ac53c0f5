#pragma once
#include <functional>
#include <memory>

#include "executors/executor.h"
#include "os/file.h"

namespace trimtab {

// The controller's end of the wire protocol, over whatever byte stream an executor has opened to an agent.
// `output` is closed where `input` serves both ways. `on_gone` runs once the agent has closed its end.
std::unique_ptr<AgentLink> link_over_stream(os::EventLoop& loop, os::File input, os::File output,
                                            const wire::Hello& hello, AgentHandlers handlers,
                                            std::function<void()> on_gone = nullptr);

}  // namespace trimtab
