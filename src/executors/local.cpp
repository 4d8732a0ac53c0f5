// The executor for this machine. The agent's home is the experiment's state folder.
#include <algorithm>

#include "agent/host.h"
#include "agent/protocol/home.h"
#include "agent/protocol/reach.h"
#include "executors/agent_watch.h"
#include "executors/executor.h"
#include "executors/platform.h"
#include "os/channel.h"
#include "os/lock.h"
#include "os/process.h"

namespace trimtab {
namespace {

namespace home = agent::home;

// How long an agent may take to exit after it has closed its connections.
constexpr Millis kTimeToExit = 1000;

wire::Hello hello_for(const Component& executor, bool want_gpus, const std::string& experiment_id = "") {
  return {
      .experiment_id = experiment_id, .env = os::environment(), .options = executor.options, .want_gpus = want_gpus};
}

bool has_spools(const std::string& state_dir) {
  const std::string folder = state_dir + "/" + home::kAgent;
  return os::is_directory(folder) && std::ranges::any_of(os::list_directory(folder), [](const std::string& name) {
           return name.ends_with(home::kSpoolSuffix);
         });
}

}  // namespace

std::span<const ComponentSchema> executor_schemas() {
  using Type = OptionSchema::Type;
  static const ComponentSchema local = {
      .name = "local",
      .help = "Runs trials on this machine.",
      .options = {{.name = "gpus",
                   .type = Type::kTextList,
                   .help = "The ids of the GPUs to use; by default all that are visible."},
                  {.name = "use_busy_gpus",
                   .type = Type::kBool,
                   .fallback = false,
                   .help = "Also use GPUs on which other programs run."},
                  {.name = "cpus",
                   .type = Type::kNumber,
                   .min = 1,
                   .help = "The CPUs to share out; by default all that this process may use."},
                  {.name = "slots", .min = 1, .help = "The most trials on this machine."}}};
  static const std::vector<ComponentSchema> schemas = [] {
    std::vector<ComponentSchema> all = {local};
    for (const ExecutorKind& kind : executor_kinds()) all.push_back(kind.schema);
    return all;
  }();
  return schemas;
}

HostFacts probe_host(const Component& executor, bool want_gpus) {
  const wire::Hello hello = hello_for(executor, want_gpus);
  return agent::describe_host(hello, want_gpus ? std::optional(agent::survey_gpus(hello.env, "")) : std::nullopt, {});
}

std::unique_ptr<AgentLink> connect_agent(os::EventLoop& loop, const LocalAgentOptions& local, AgentHandlers handlers) {
  agent::Connection connection = agent::connect_to_agent(local.state_dir, local.experiment_id);
  // The watch lives as long as the link, which keeps its handlers.
  handlers.on_welcome = [watch = std::make_shared<AgentWatch>(loop, local.state_dir, "answer"),
                         on_welcome = std::move(handlers.on_welcome)](Welcome welcome) {
    watch->note_answer();
    if (on_welcome) on_welcome(std::move(welcome));
  };
  wire::Hello hello = hello_for(local.executor, local.want_gpus, local.experiment_id);
  hello.known = local.known;
  return link_over_stream(loop, std::move(connection.socket), os::File(), hello, std::move(handlers),
                          [child = connection.child] {
                            if (child != 0) os::wait_for(child, kTimeToExit);
                          });
}

bool agent_is_alive(const std::string& state_dir) {
  return os::FileLock::holder(state_dir + "/" + home::kLock).has_value();
}

void dismiss_agent(const std::string& state_dir) {
  // An agent that is started for this ends what a killed one left. Two rounds, since the first may meet one that is
  // just starting or leaving.
  bool needed = has_spools(state_dir);
  for (int round = 0; round < 2 && (std::exchange(needed, false) || agent_is_alive(state_dir)); ++round) {
    agent::Connection connection = agent::connect_to_agent(state_dir, "");
    os::EventLoop loop;
    const auto on_line = [](std::string_view line) {
      const wire::FromAgent message = wire::decode_from_agent(line);
      if (const auto* refusal = std::get_if<wire::Refusal>(&message)) wire::throw_refusal(*refusal);
    };
    os::Channel channel(loop, std::move(connection.socket),
                        {.on_line = on_line, .on_closed = [&](const std::string&) { loop.stop(); }});
    channel.send(wire::encode(wire::Dismiss{}));
    AgentWatch watch(loop, state_dir, "end its trials");  // NOLINT(misc-const-correctness): its timer changes it
    loop.run();
    if (connection.child != 0) os::wait_for(connection.child, kTimeToExit);
  }
}

}  // namespace trimtab
