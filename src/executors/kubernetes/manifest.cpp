#include "executors/kubernetes/manifest.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/text.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

constexpr const char* kScratch = "/trimtab";
constexpr const char* kStorage = "/trimtab-storage";
constexpr const char* kFormerArchitectureLabel = "beta.kubernetes.io/arch";
// Added to the trial's own grace, for the controller to fetch its last checkpoint.
constexpr Millis kTimeToCollect = 30'000;

Value named(const char* name, const char* key, Value value) {
  return Value::map({{"name", name}, {key, std::move(value)}});
}

// Kubernetes expands $(NAME) in a command, and turns $$ into $.
Value literal_command(const std::vector<std::string>& words) {
  Value command = Value::list();
  for (const std::string& word : words) command.push(join(split(word, '$'), "$$"));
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

bool has_any(const Value& list, const auto& condition) {
  return list.is_list() && std::ranges::any_of(list.items(), condition);
}

bool term_excludes(const Value& term) {
  return has_any(term["matchExpressions"], [](const Value& rule) {
    if (rule["key"] != kArchitectureLabel && rule["key"] != kFormerArchitectureLabel) return false;
    const bool is_listed = has_any(rule["values"], [](const Value& value) { return value == own_architecture(); });
    return rule["operator"] == (is_listed ? "NotIn" : "In");
  });
}

// Whether the pod's own selector or affinity rules out every node of this architecture.
bool excludes_own_architecture(const Value& pod_spec) {
  for (const char* label : {kArchitectureLabel, kFormerArchitectureLabel}) {
    const Value& selected = pod_spec["nodeSelector"][label];
    if (!selected.is_null() && selected != own_architecture()) return true;
  }
  const Value& terms =
      pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
  return terms.is_list() && !terms.items().empty() && std::ranges::all_of(terms.items(), term_excludes);
}

// The agent is this very program. A selector would only make a node reject a pod that is bound to it by name.
void select_nodes(Value& spec, const Value& users_spec) {
  if (!users_spec["nodeName"].is_null() || excludes_own_architecture(users_spec)) return;
  spec.set("nodeSelector", Value::map({{"kubernetes.io/os", "linux"}, {kArchitectureLabel, own_architecture()}}));
}

Value base_pod_spec(const Value& options, const HostRequest& request, const Value& users_spec) {
  Value volumes = Value::list({named("trimtab", "emptyDir", Value::map())});
  Value mounts = Value::list({named("trimtab", "mountPath", kScratch)});
  Value spec = Value::map({{"terminationGracePeriodSeconds", (request.grace + kTimeToCollect) / 1000}});
  select_nodes(spec, users_spec);
  if (const Value& image = options["agent_image"]; !image.is_null()) {
    const Value command = Value::list({"trimtab", "agent", "install", "--to", storage_of(options).installed_agent});
    spec.set("initContainers", Value::list({Value::map({{"name", kInstaller},
                                                        {"image", image},
                                                        {"command", command},
                                                        {"terminationMessagePolicy", "FallbackToLogsOnError"},
                                                        {"volumeMounts", mounts}})}));
  }
  if (const Value& claim = options["storage"]; !claim.is_null()) {
    volumes.push(named("trimtab-storage", "persistentVolumeClaim", Value::map({{"claimName", claim}})));
    mounts.push(named("trimtab-storage", "mountPath", kStorage));
  }
  // Data loaders outgrow the default of 64 MB. AdaptDL mounts its own, and hostIPC brings the node's.
  if (kind_of(options) != Kind::kAdaptDl && !users_spec["hostIPC"].is_true()) {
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

// The key that identifies the entries of a list. Empty for a list that is replaced as a whole.
std::string_view merge_key(std::string_view list) {
  if (list == "volumeMounts") return "mountPath";
  const bool by_name = list == "containers" || list == "initContainers" || list == "env" || list == "volumes" ||
                       list == "imagePullSecrets";
  return by_name ? "name" : "";
}

void merge_entries(Value::List& base, const Value::List& overlay, std::string_view key) {
  const auto identity = [key](const Value& entry) {
    const std::string text = to_text(entry[key]);
    return text.substr(0, text.find_last_not_of('/') + 1);
  };
  for (const Value& entry : overlay) {
    const auto same = std::ranges::find(base, identity(entry), identity);
    merge_overlay(same == base.end() ? base.emplace_back() : *same, entry);
  }
}

// Null if the list has no container of that name.
template <typename Spec>
Spec* container_in(Spec& spec, std::string_view list, const char* name) {
  Spec* containers = spec.find(list);
  if (containers == nullptr || !containers->is_list()) return nullptr;
  const auto found =
      std::ranges::find_if(containers->as_list(), [name](const Value& one) { return one["name"] == name; });
  return found == containers->as_list().end() ? nullptr : &*found;
}

// No request may exceed its limit, and for a device the two must be equal. Where the overlay sets only one of the two
// and so breaks that rule, trimtab's other one follows it.
void reconcile_resources(Value& resources, const Value& users) {
  const Value limits = resources["limits"];
  if (!limits.is_map()) return;
  for (const auto& [name, limit] : limits.as_map()) {
    const Value request = resources["requests"][name];
    const auto requested = parse_quantity(to_text(request));
    const auto allowed = parse_quantity(to_text(limit));
    const bool is_device = name.find('/') != std::string::npos;
    if (!requested || !allowed || (is_device ? requested == allowed : requested <= allowed)) continue;
    if (users["requests"][name].is_null()) {
      resources.find("requests")->set(name, limit);
    } else if (users["limits"][name].is_null()) {
      resources.find("limits")->set(name, request);
    }
  }
}

// The installer asks for the trial's CPUs and memory, which satisfies a quota and adds nothing to the pod's total.
void settle_resources(Value& spec, const Value& users_spec) {
  Value* resources = container_in(spec, "containers", kContainer)->find("resources");
  if (resources == nullptr) return;
  if (const Value* users = container_in(users_spec, "containers", kContainer))
    reconcile_resources(*resources, (*users)["resources"]);
  Value* installer = container_in(spec, "initContainers", kInstaller);
  if (installer == nullptr || installer->find("resources") != nullptr) return;
  Value& own = installer->set("resources", Value::map());
  for (const char* kind : {"requests", "limits"}) {
    Value& amounts = own.set(kind, Value::map());
    for (const char* name : {"cpu", "memory", "ephemeral-storage"}) {
      if (const Value* amount = (*resources)[kind].find(name)) amounts.set(name, *amount);
    }
  }
}

}  // namespace

std::string own_architecture() {
  utsname system{};
  uname(&system);
  const std::string machine = &system.machine[0];
  if (machine == "x86_64") return "amd64";
  return machine == "aarch64" ? "arm64" : machine;
}

std::string origin_label(const std::string& state_dir) {
  std::uint64_t hash = 0xcbf29ce484222325U;  // FNV-1a
  for (const char byte : os::host_name() + ":" + state_dir)
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return std::to_string(hash);
}

HostStorage storage_of(const Value& options) {
  const bool stored = !options["storage"].is_null();
  HostStorage storage{.root = stored ? kStorage : kScratch,
                      .outlives_host = stored,
                      .installed_agent = options["agent_image"].is_null() ? "" : std::string(kScratch) + "/trimtab",
                      .most_connected = static_cast<std::size_t>(options["connections"].as_int()),
                      .exit_143_restarts = restarts_in_place(options)};
  if (kind_of(options) == Kind::kAdaptDl)
    storage.trial_dir_variables = {"ADAPTDL_CHECKPOINT_PATH", "ADAPTDL_SHARE_PATH"};
  return storage;
}

std::string architecture_conflict(const Value& options) {
  if (!options["agent_image"].is_null() || !excludes_own_architecture(as_pod_template(options["pod"])["spec"]))
    return "";
  return "executor.pod rules out " + own_architecture() +
         " nodes, the only ones that can run this trimtab; for others, name a build for them in executor.agent_image";
}

Value pod_template_for(const PlatformContext& context, const HostRequest& request, const Adaptations& adaptations) {
  const Value overlay = as_pod_template(context.options["pod"]);
  Value pod = Value::map({{"spec", base_pod_spec(context.options, request, overlay["spec"])}});
  merge_overlay(pod, overlay);
  merge_overlay(pod, fixed_parts(context, request));
  settle_resources(*pod.find("spec"), overlay["spec"]);
  adaptations.apply_to(*pod.find("spec"));
  return pod;
}

Value manifest_for(const PlatformContext& context, const HostRequest& request, const Adaptations& adaptations) {
  const Value pod = pod_template_for(context, request, adaptations);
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
