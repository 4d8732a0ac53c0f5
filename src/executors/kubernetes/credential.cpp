#include "executors/kubernetes/credential.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/kubectl.h"

namespace trimtab::kubernetes {
namespace {

constexpr os::Millis kCheckEvery = 500;
constexpr os::Millis kFirstPluginPause = 10'000;
constexpr os::Millis kLongestPluginPause = 300'000;
constexpr std::int64_t kNanosInMilli = 1'000'000;
constexpr const char* kTokenInPod = "/var/run/secrets/kubernetes.io/serviceaccount/token";

// Null for output that is not JSON.
Value json_in(const os::ProgramResult& call) try { return parse_json(call.output); } catch (const FormatError&) {
  return {};
}

// The user or the cluster of a kubeconfig that has only one of each.
Value only_entry(const Value& config, const std::string& kind) {
  const Value& entries = config[kind + "s"];
  return entries.is_list() && !entries.items().empty() ? entries.items().front()[kind] : Value();
}

// What client-go tells a plugin about the cluster.
Value cluster_info(const Value& cluster) {
  Value info = Value::map();
  for (const char* key :
       {"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url"}) {
    if (!cluster[key].is_null()) info.set(key, cluster[key]);
  }
  for (const Value& extension : cluster["extensions"].items()) {
    if (extension["name"] == "client.authentication.k8s.io/exec") info.set("config", extension["extension"]);
  }
  return info;
}

// Runs the plugin as kubectl does without a terminal. A relative path starts at the kubeconfig.
os::Subprocess::Task plugin_call(const Value& plugin, const Value& cluster, const std::vector<std::string>& configs) {
  std::vector<std::string> argv = {plugin["command"].string_or_empty()};
  for (const std::string& config : configs) {
    const std::string path = os::absolute_path(argv.front(), os::parent_path(os::absolute_path(config)));
    if (mentions(argv.front(), {"/"}) && os::exists(path)) argv.front() = path;
  }
  for (const Value& argument : plugin["args"].items()) argv.push_back(to_text(argument));

  Value spec = Value::map({{"interactive", false}});
  if (plugin["provideClusterInfo"].is_true()) spec.set("cluster", cluster_info(cluster));
  const Value request = Value::map({{"kind", "ExecCredential"}, {"apiVersion", plugin["apiVersion"]}, {"spec", spec}});
  std::vector<std::string> env = os::environment();
  const auto set = [&env](const std::string& name, const std::string& text) {
    std::erase_if(env, [prefix = name + "="](const std::string& variable) { return variable.starts_with(prefix); });
    env.push_back(name + "=" + text);
  };
  for (const Value& variable : plugin["env"].items())
    set(variable["name"].string_or_empty(), variable["value"].string_or_empty());
  set("KUBERNETES_EXEC_INFO", to_json(request));
  return {.program = {.argv = std::move(argv), .env = std::move(env)}, .timeout = kClientTimeout};
}

std::optional<std::size_t> hash_of_credential(const os::ProgramResult& plugin) {
  const Value status = plugin.succeeded() ? json_in(plugin)["status"] : Value();
  const std::string secret = status["token"].string_or_empty() + status["clientCertificateData"].string_or_empty();
  return secret.empty() ? std::nullopt : std::optional(std::hash<std::string>()(secret));
}

}  // namespace

CredentialGuard::CredentialGuard(os::EventLoop& loop, Value options, std::function<void()> on_change)
    : loop_(&loop), options_(std::move(options)), on_change_(std::move(on_change)), timer_(loop) {}

void CredentialGuard::note_refusal(os::Millis sent_at, bool was_sent) {
  if (!std::exchange(may_try_, false)) return;
  ++refusals_;
  has_refused_any_ = has_refused_any_ || was_sent;
  read_source([this, sent_at, was_sent](const Source& source) {
    // kubectl does not show what it sent. Unless the plugin was asked just before, it is taken to supply that still.
    if (const auto sent = on_try_ ? on_try_ : source.supplied; sent && was_sent) refused_.insert(*sent);
    awaits_renewal_ = true;
    const bool has_changed_since = std::ranges::any_of(change_times(), [sent_at](std::int64_t time) {
      return time / kNanosInMilli > sent_at && time / kNanosInMilli <= os::now_ms();
    });
    // A plugin may write those files itself.
    if (has_changed_since && !source.is_plugin) return allow_try(std::nullopt);
    wait(source.is_plugin);
    on_change_();
  });
}

void CredentialGuard::note_acceptance() {
  if (!may_try_) return;
  refusals_ = pauses_ = 0;
  awaits_renewal_ = has_refused_any_ = false;
  on_try_.reset();
}

// Neither call asks the API server.
void CredentialGuard::read_source(OnSource done) {
  os::Subprocess::Task view = kubectl_call(options_, {"config", "view", "--minify", "--raw", "-o", "json"});
  view.on_end = [this, done = std::move(done)](const os::ProgramResult& call) {
    const Value config = json_in(call);
    const Value user = only_entry(config, "user");
    note_files(user);
    // A kubeconfig that cannot be read just now is asked again, like a plugin that failed. A pod has none.
    if (!user["exec"].is_map()) return done({.is_plugin = !call.succeeded() && !os::exists(kTokenInPod)});
    os::Subprocess::Task plugin = plugin_call(user["exec"], only_entry(config, "cluster"), kubeconfig_files(options_));
    plugin.on_end = [done](const os::ProgramResult& result) {
      done({.is_plugin = true, .supplied = hash_of_credential(result)});
    };
    plugin_.emplace(*loop_, std::move(plugin));
  };
  config_view_.emplace(*loop_, std::move(view));
}

void CredentialGuard::note_files(const Value& user) {
  files_ = kubeconfig_files(options_);
  for (const std::string& config : std::vector(files_)) {
    for (const char* key : {"tokenFile", "client-certificate"}) {
      if (user[key].is_string()) files_.push_back(os::absolute_path(user[key].as_string(), os::parent_path(config)));
    }
  }
  if (user.is_null() && os::exists(kTokenInPod)) files_.emplace_back(kTokenInPod);
}

void CredentialGuard::wait(bool is_plugin) {
  times_at_refusal_ = change_times();
  ask_at_.reset();
  if (is_plugin)
    ask_at_ = os::monotonic_ms() + std::min(kFirstPluginPause << std::min(pauses_++, 8), kLongestPluginPause);
  timer_.start(kCheckEvery, [this] { check_again(); });
}

void CredentialGuard::check_again() {
  if (change_times() == times_at_refusal_ && (!ask_at_ || os::monotonic_ms() < *ask_at_))
    return timer_.start(kCheckEvery, [this] { check_again(); });
  if (!ask_at_ || !has_refused_any_) return allow_try(std::nullopt);
  read_source([this](const Source& source) {
    const bool is_new = !source.is_plugin || (source.supplied && !refused_.contains(*source.supplied));
    is_new ? allow_try(source.supplied) : wait(true);
  });
}

void CredentialGuard::allow_try(std::optional<std::size_t> supplied) {
  on_try_ = supplied;
  may_try_ = true;
  on_change_();
}

std::vector<std::int64_t> CredentialGuard::change_times() const {
  std::vector<std::int64_t> times;
  times.reserve(files_.size());
  for (const std::string& file : files_) times.push_back(os::file_info(file).value_or(os::FileInfo{}).changed_ns);
  return times;
}

}  // namespace trimtab::kubernetes
