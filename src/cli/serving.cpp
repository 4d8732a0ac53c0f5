#include "cli/serving.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "cli/terminal.h"
#include "core/error.h"
#include "core/json.h"
#include "os/process.h"
#include "pipeline/run_record.h"
#include "server/assets.h"
#include "server/dashboard.h"
#include "server/discovery.h"
#include "server/nni/routes.h"

namespace trimtab {
namespace {

server::Tokens chosen_tokens() {
  constexpr std::size_t kShortestToken = 16;
  const std::string given = os::environment_variable("TRIMTAB_UI_TOKEN").value_or("");
  if (given.empty()) return server::Tokens::random();
  if (given.size() < kShortestToken) {
    throw InputError(
        fmt::format("TRIMTAB_UI_TOKEN needs at least {} characters; unset, a random one is made", kShortestToken));
  }
  return server::Tokens::chosen(given);
}

std::string chosen_prefix(const Arguments& arguments) {
  std::string prefix;
  for (const std::string& part : split(arguments.text("prefix").value_or(""), '/')) {
    if (part == "." || part == ".." || part.find_first_of("?# \"<>\\") != std::string::npos ||
        printable(part) != part) {
      arguments.refuse(
          fmt::format("--prefix is a path as it stands in an address, such as /tools/trimtab (found '{}')", part));
    }
    if (!part.empty()) prefix += "/" + part;
  }
  return prefix;
}

// A batch job's output is often there for all to read. Whoever chose a token, an address or a proxy expects others.
bool is_for_owner_alone(const Arguments& arguments, const server::WebServerOptions& options) {
  const bool is_link_on_terminal = isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  return !is_link_on_terminal && os::environment_variable("TRIMTAB_UI_TOKEN").value_or("").empty() &&
         http::is_loopback_address(options.address) && !arguments.has("allow-host");
}

server::WebServerOptions web_server_options(const Arguments& arguments) {
  constexpr std::int64_t kLastPort = 65535;
  constexpr int kNnisPort = 8080;
  server::WebServerOptions options{
      .prefix = chosen_prefix(arguments),
      .access_policy = {.tokens = chosen_tokens(), .read_only = arguments.has("read-only")}};
  if (const auto host = arguments.text("host"); host && *host != "localhost") options.address = *host;
  if (!http::is_numeric_address(options.address)) {
    arguments.refuse(fmt::format("--host is a numeric address, such as 0.0.0.0 for all (found '{}')", options.address));
  }
  if (const auto port = arguments.count("port")) {
    if (*port > kLastPort) arguments.refuse(fmt::format("--port goes up to {} (found {})", kLastPort, *port));
    options.port = static_cast<int>(*port);
  }
  if (arguments.has("nni-api") && !options.port) options.port = kNnisPort;
  if (arguments.has("nni-api") && !http::is_loopback_address(options.address))
    arguments.refuse(
        "NNI's API has no token, so --nni-api is served on this machine only: leave --host out, and use `ssh -L`");
  if (!http::is_loopback_address(options.address)) options.access_policy.hosts.push_back(os::host_name());
  for (const auto& [flag, name] : arguments.flags) {
    if (flag != "allow-host") continue;
    if (name.empty() || name.find_first_of(":/") != std::string::npos) {
      arguments.refuse(fmt::format("--allow-host is a host's name, without scheme or port (found '{}')", name));
    }
    options.access_policy.hosts.push_back(name);
  }
  options.access_policy.refuses_strangers = is_for_owner_alone(arguments, options);
  return options;
}

bool lies_in_home(const std::string& state_dir) { return os::file_name(os::parent_path(state_dir)) == ".trimtab"; }

}  // namespace

server::Catalog::Entry catalog_entry(const std::string& state_dir) {
  if (lies_in_home(state_dir)) return {os::file_name(state_dir), state_dir};
  if (is_pipeline_folder(state_dir)) return {read_run_record(state_dir).name, state_dir};
  const Experiment outline = Journal::open_to_read(state_dir).load_without_trials();
  return {outline.is_configured() ? outline.spec().name : os::file_name(state_dir), state_dir};
}

void Serving::open(server::Catalog::Finder experiments) {
  catalog_.emplace(std::move(experiments));
  web_server_.emplace(web_server_options(*arguments_));
  server::mount_dashboard(*web_server_, *catalog_);
}

void Serving::open_for_run(const std::string& state_dir, const std::string& name) {
  if (!arguments_->has("ui") && !arguments_->has("nni-api")) {
    for (const char* flag : {"port", "host", "allow-host", "prefix", "read-only"}) {
      if (arguments_->has(flag)) arguments_->refuse(fmt::format("--{} is for the dashboard: add --ui", flag));
    }
    return;
  }
  is_for_run_ = true;
  const server::Catalog::Entry entry{lies_in_home(state_dir) ? os::file_name(state_dir) : name, state_dir};
  open([entry] { return server::with_earlier_results({entry}); });
  if (arguments_->has("nni-api")) server::nni::mount(site(), catalog(), {state_dir});
}

void Serving::start() {
  if (!web_server_ || std::exchange(has_started_, true)) return;
  web_server_->start();
  try {
    print_link();
  } catch (const os::Error& error) {
    // A reader that has gone, as in `trimtab run --ui | head -1`, must not end the sweep.
    if (error.code() != EPIPE) throw;
  }
}

void Serving::print_link() const {
  const std::string link = server::dashboard_link(*web_server_);
  if (!arguments_->wants_json()) {
    print_line("Dashboard: " + link);
  } else if (is_for_run_) {
    print_note("Dashboard: " + link);
  } else {
    const server::WebServerOptions& options = web_server_->options();
    print(to_json(Value::map({{"url", link},
                              {"api", web_server_->base_url() + "/api/v1"},
                              {"port", web_server_->port()},
                              {"token", options.access_policy.token()}})) +
          "\n");
  }
  if (server::packed_dashboard().empty())
    print_warning(fmt::format("only the API is served: {}", server::kBuiltWithoutDashboard));
  if (!http::is_loopback_address(web_server_->options().address)) {
    print_warning("other machines can reach this server, and its traffic is not encrypted; `ssh -L` is safer");
  } else if (os::environment_variable("SSH_CONNECTION") && !arguments_->wants_json()) {
    print_line(fmt::format("To reach it from your own machine: ssh -L {0}:127.0.0.1:{0} {1}", web_server_->port(),
                           os::host_name()));
  }
}

void Serving::serve_until_interrupted() {
  os::EventLoop loop;
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&loop] { loop.stop(); });
  start();
  loop.run();
}

void Serving::outlast_run() {
  if (!has_started_) return;
  if (was_signaled_ || !is_interactive() || arguments_->wants_json()) return web_server_->linger();
  print_line("The dashboard stays until Ctrl-C: " + server::dashboard_link(*web_server_));
  serve_until_interrupted();
}

}  // namespace trimtab
