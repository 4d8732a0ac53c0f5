#include "executors/kubernetes/manifest.h"

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

constexpr const char* kScratch = "/trimtab";
constexpr const char* kStorage = "/trimtab-storage";
// After the trial's own grace: for the controller to fetch its last checkpoint.
constexpr Millis kTimeToCollect = 30'000;

Value named(const char* name, const char* key, Value value) {
  return Value::map({{"name", name}, {key, std::move(value)}});
}

// Kubernetes expands $(NAME) in a command, and turns $$ into $.
Value literal_command(const std::vector<std::string>& words) {
  Value command = Value::list();
  for (const std::string& word : words) {
    std::string escaped;
    for (const char letter : word) escaped.append(letter == '$' ? 2 : 1, letter);
    command.push(std::move(escaped));
  }
  return command;
}

// CPUs are requested but not limited, since a limit throttles a trial on an idle node.
Value container_resources(const Value& options, const Resources& resources) {
  const auto whole = [](double number) { return std::to_string(static_cast<std::int64_t>(std::ceil(number))); };
  Value limits = Value::map();
  if (resources.memory_bytes > 0) limits.set("memory", std::to_string(resources.memory_bytes));
  if (resources.gpus > 0) limits.set(options["gpu_resource"].as_string(), whole(resources.gpus));
  Value requests = limits;
  if (resources.cpus > 0) requests.set("cpu", whole(resources.cpus * 1000) + "m");
  return Value::map({{"requests", requests}, {"limits", limits}});
}

Value base_pod_spec(const Value& options, const HostRequest& request) {
  Value volumes = Value::list({named("trimtab", "emptyDir", Value::map())});
  Value mounts = Value::list({named("trimtab", "mountPath", kScratch)});
  Value spec = Value::map({{"terminationGracePeriodSeconds", (request.grace + kTimeToCollect) / 1000}});
  if (const Value& image = options["agent_image"]; !image.is_null()) {
    const Value command = Value::list({"trimtab", "agent", "install", "--to", premises_of(options).installed_agent});
    spec.set("initContainers", Value::list({Value::map({{"name", "trimtab"},
                                                        {"image", image},
                                                        {"command", command},
                                                        {"resources", container_resources(options, request.resources)},
                                                        {"terminationMessagePolicy", "FallbackToLogsOnError"},
                                                        {"volumeMounts", mounts}})}));
  }
  if (const Value& claim = options["storage"]; !claim.is_null()) {
    volumes.push(named("trimtab-storage", "persistentVolumeClaim", Value::map({{"claimName", claim}})));
    mounts.push(named("trimtab-storage", "mountPath", kStorage));
  }
  // Data loaders outgrow the default of 64 MB. AdaptDL mounts its own.
  if (kind_of(options) != Kind::kAdaptDl) {
    volumes.push(named("trimtab-shm", "emptyDir", Value::map({{"medium", "Memory"}})));
    mounts.push(named("trimtab-shm", "mountPath", "/dev/shm"));
  }
  const Value env = Value::list({named("TRIMTAB_RUNTIME_DIR", "value", std::string(kScratch) + "/run")});
  spec.set("containers", Value::list({Value::map({{"name", kContainer},
                                                  {"image", options["image"]},
                                                  {"env", env},
                                                  {"resources", container_resources(options, request.resources)},
                                                  {"terminationMessagePolicy", "FallbackToLogsOnError"},
                                                  {"volumeMounts", mounts}})}));
  spec.set("volumes", std::move(volumes));
  if (const Value& account = options["service_account"]; !account.is_null()) spec.set("serviceAccountName", account);
  Value secrets;
  for (const Value& secret : options["image_pull_secrets"].items())
    secrets.push(Value::map({{"name", to_text(secret)}}));
  if (!secrets.is_null()) spec.set("imagePullSecrets", std::move(secrets));
  return spec;
}

// What belongs in a template's `spec` may also stand beside it.
Value as_pod_template(const Value& overlay) {
  Value pod = Value::map();
  for (const auto& [key, value] : overlay.members()) {
    const Value part = Value::map({{key, value}});
    merge_overlay(pod, key == "metadata" || key == "spec" ? part : Value::map({{"spec", part}}));
  }
  return pod;
}

// What trimtab finds, starts and judges a pod by, and which no overlay may change.
Value fixed_parts(const PlatformContext& context, const HostRequest& request) {
  const Value labels = Value::map({{"app.kubernetes.io/managed-by", "trimtab"},
                                   {kExperimentLabel, context.experiment_id},
                                   {kHostLabel, request.name},
                                   {kOriginLabel, origin_label(context.state_dir)}});
  const Value annotations = Value::map(
      {{"trimtab/experiment-name", context.experiment_name}, {"kubectl.kubernetes.io/default-container", kContainer}});
  const Value command = context.options["agent_image"].is_null() ? literal_command({"sh", "-c", request.script})
                                                                 : literal_command(request.argv);
  const Value container = Value::map({{"name", kContainer}, {"command", command}, {"args", Value()}});
  return Value::map({{"metadata", Value::map({{"labels", labels}, {"annotations", annotations}})},
                     {"spec", Value::map({{"restartPolicy", "Never"}, {"containers", Value::list({container})}})}});
}

// By which the entries of a list are told apart; empty for a list that is replaced as a whole.
std::string_view merge_key(std::string_view list) {
  if (list == "volumeMounts") return "mountPath";
  const bool by_name = list == "containers" || list == "initContainers" || list == "env" || list == "volumes" ||
                       list == "imagePullSecrets";
  return by_name ? "name" : "";
}

void merge_entries(Value::List& base, const Value::List& overlay, std::string_view key) {
  for (const Value& entry : overlay) {
    const auto same = std::ranges::find_if(base, [&](const Value& other) { return other[key] == entry[key]; });
    merge_overlay(same == base.end() ? base.emplace_back() : *same, entry);
  }
}

}  // namespace

std::string origin_label(const std::string& state_dir) {
  std::uint64_t hash = 0xcbf29ce484222325U;  // FNV-1a
  for (const char byte : os::host_name() + ":" + state_dir)
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return std::to_string(hash);
}

Premises premises_of(const Value& options) {
  const bool stored = !options["storage"].is_null();
  Premises premises{.root = stored ? kStorage : kScratch,
                    .outlives_host = stored,
                    .installed_agent = options["agent_image"].is_null() ? "" : std::string(kScratch) + "/trimtab",
                    .most_connected = static_cast<std::size_t>(options["connections"].as_int()),
                    .exit_143_restarts = restarts_in_place(options)};
  if (kind_of(options) == Kind::kAdaptDl)
    premises.trial_dir_variables = {"ADAPTDL_CHECKPOINT_PATH", "ADAPTDL_SHARE_PATH"};
  return premises;
}

Value manifest_for(const PlatformContext& context, const HostRequest& request) {
  Value pod = Value::map({{"spec", base_pod_spec(context.options, request)}});
  merge_overlay(pod, as_pod_template(context.options["pod"]));
  merge_overlay(pod, fixed_parts(context, request));
  // Queues such as Kueue look for the pod's labels on the workload.
  const Value metadata = Value::map(
      {{"name", request.name}, {"labels", pod["metadata"]["labels"]}, {"annotations", pod["metadata"]["annotations"]}});
  return workload_around(context.options, metadata, pod);
}

void merge_overlay(Value& base, const Value& overlay) {
  if (!overlay.is_map()) {
    base = overlay;
    return;
  }
  if (!base.is_map()) base = Value::map();
  for (const auto& [key, value] : overlay.as_map()) {
    Value* own = base.find(key);
    if (value.is_null()) {
      base.erase(key);
    } else if (own != nullptr && own->is_list() && value.is_list() && !merge_key(key).empty()) {
      merge_entries(own->as_list(), value.as_list(), merge_key(key));
    } else {
      merge_overlay(own != nullptr ? *own : base.set(key, Value()), value);
    }
  }
}

}  // namespace trimtab::kubernetes
