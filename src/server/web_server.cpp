#include "server/web_server.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/error.h"
#include "core/json.h"
#include "os/process.h"

namespace trimtab::server {
namespace {

constexpr int kUsualPort = 8722;
constexpr std::size_t kThreads = 6;
constexpr os::Millis kPollInterval = 250;

http::Listener open_listener(const WebServerOptions& options) {
  try {
    return {options.address, options.port.value_or(kUsualPort)};
  } catch (const os::Error& error) {
    if (error.code() == EADDRINUSE && !options.port) return {options.address, 0};
    throw InputError(
        fmt::format("{}; choose another with {}", error.what(), error.code() == EADDRNOTAVAIL ? "--host" : "--port"));
  }
}

bool lies_under(std::string_view path, std::string_view prefix) {
  return path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/');
}

// The page's address holds the token, so browsers must not pass it on. No other site may frame or embed a response.
http::Response with_safety_headers(http::Response response) {
  if (std::ranges::count(response.headers, "Cache-Control", &http::Field::name) == 0) {
    response.headers.push_back({"Cache-Control", "no-store"});
  }
  response.headers.insert(response.headers.end(), {{"X-Content-Type-Options", "nosniff"},
                                                   {"Referrer-Policy", "same-origin"},
                                                   {"Cross-Origin-Resource-Policy", "same-origin"},
                                                   {"Content-Security-Policy", "frame-ancestors 'self'"}});
  return response;
}

// A person who opens a link gets the refusal as a page, and a program gets it as JSON.
http::Response for_requester(const http::Request& request, http::Response refusal) {
  if (request.header("accept").value_or("").find("text/html") == std::string::npos) return refusal;
  const Value answer = parse_json(refusal.body);
  std::string cause;
  for (const char letter : answer["error"].as_string()) {
    if (letter == '<' || letter == '&') {
      cause += letter == '<' ? "&lt;" : "&amp;";
    } else {
      cause += letter;
    }
  }
  refusal.content_type = "text/html; charset=utf-8";
  refusal.body = fmt::format(
      R"(<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">)"
      R"(<meta name="color-scheme" content="light dark"><title>trimtab</title><link rel="icon" href="data:,">)"
      R"(<main style="font: 16px/1.5 system-ui, sans-serif; max-width: 36em; margin: 15vh auto; padding: 1em">)"
      "<h1>This link does not open the dashboard</h1><p>The cause: {}.</p><p><code>trimtab ui</code> and "
      "<code>trimtab run --ui</code> print a link when they start. Set <code>TRIMTAB_UI_TOKEN</code> for a link that "
      "never changes.</p></main></html>",
      cause);
  return refusal;
}

}  // namespace

WebServer::WebServer(WebServerOptions options)
    : options_(std::move(options)),
      server_(loop_, open_listener(options_),
              {.admit = [this](const http::Request& request) { return admit(request); },
               .serve = [this](ConnectionId id, http::Request request) { serve(id, std::move(request)); }}),
      poll_timer_(loop_),
      readers_(loop_, kThreads),
      writers_(loop_, kThreads),
      model_fitters_(loop_, kThreads) {}

WebServer::~WebServer() {
  loop_.post([this] { loop_.stop(); });
}

void WebServer::mount(std::string prefix, Access access, Router router) {
  mounts_.push_back({std::move(prefix), access, std::move(router)});
}

void WebServer::start() {
  thread_ = std::jthread([this] {
    while (true) {
      try {
        return loop_.run();
      } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): one connection's trouble must not end a sweep
      }
    }
  });
}

void WebServer::linger() const {
  constexpr os::Millis kLongest = 30'000;
  constexpr os::Millis kLongestToAsk = 2000;
  constexpr os::Millis kToSend = 100;
  const auto wait_while = [](os::Millis longest, const auto& condition) {
    for (const os::Millis end = os::monotonic_ms() + longest; os::monotonic_ms() < end && condition();)
      std::this_thread::sleep_for(std::chrono::milliseconds(kToSend / 4));
  };
  const os::Millis all_due = os::monotonic_ms() + Reply::kStreamInterval;
  wait_while(kLongest, [&] { return has_streams_ && last_round_began_ <= all_due; });
  wait_while(kLongestToAsk,
             [this] { return has_streams_ || unanswered_ > 0 || os::monotonic_ms() - last_busy_ < kToSend; });
}

std::string WebServer::base_url() const {
  std::string host = options_.address;
  if (host == "0.0.0.0" || host == "::") host = os::host_name();
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  return fmt::format("http://{}:{}{}", host, port(), options_.prefix);
}

std::pair<const WebServer::Mount*, std::string_view> WebServer::resolve(std::string_view path) const {
  if (lies_under(path, options_.prefix)) path.remove_prefix(options_.prefix.size());
  const Mount* longest = nullptr;
  for (const Mount& mount : mounts_) {
    if (lies_under(path, mount.prefix) && (longest == nullptr || mount.prefix.size() > longest->prefix.size()))
      longest = &mount;
  }
  return {longest, longest != nullptr ? path.substr(longest->prefix.size()) : path};
}

std::optional<http::Response> WebServer::admit(const http::Request& request) const {
  const Mount* mount = resolve(request.path).first;
  if (mount == nullptr) return with_safety_headers(http::error_response(404, "there is nothing at " + request.path));
  auto refusal = options_.access_policy.refusal(request, mount->access);
  return refusal ? std::optional(with_safety_headers(for_requester(request, std::move(*refusal)))) : std::nullopt;
}

void WebServer::serve(ConnectionId id, http::Request request) {
  ++unanswered_;
  os::WorkerPool& getters = request.path.ends_with("/importance") ? model_fitters_ : readers_;
  os::WorkerPool& pool = request.method == "GET" ? getters : writers_;
  pool.run([this, id, request = std::move(request)] {
    const auto [mount, path] = resolve(request.path);
    loop_.post([this, id, reply = mount->router.route(request, path)]() mutable { deliver(id, std::move(reply)); });
  });
}

void WebServer::deliver(ConnectionId id, Reply reply) {
  last_busy_ = os::monotonic_ms();
  --unanswered_;
  if (!reply.stream) return server_.respond(id, with_safety_headers(std::move(reply.response)));
  server_.begin_stream(id, with_safety_headers(std::move(reply.response)));
  streams_[id] = std::make_shared<Reply::Stream>(std::move(reply.stream));
  if (!has_streams_.exchange(true)) poll_timer_.start(kPollInterval, [this] { poll_streams(); });
}

void WebServer::poll_streams() {
  readers_.run([this, streams = streams_, began = os::monotonic_ms()] {
    for (const auto& [id, stream] : streams) {
      loop_.post([this, id = id, text = (*stream)()] {
        if (!server_.send(id, text)) streams_.erase(id);
      });
    }
    loop_.post([this, began] {
      last_round_began_ = began;
      has_streams_ = !streams_.empty();
      if (has_streams_) poll_timer_.start(kPollInterval, [this] { poll_streams(); });
    });
  });
}

}  // namespace trimtab::server
