#include "executors/kubernetes/errands.h"

#include <map>
#include <stdexcept>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/pods.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

constexpr const char* kRoleAdvice = "have this account bound to the role in docs/kubernetes.md";

Check check_cluster(const Value& options) {
  const Kind kind = kind_of(options);
  const os::Captured call = os::run_task(
      kubectl_call(options, {"get", resource_of(kind), std::string("--selector=") + kHostLabel, "-o", "name"}));
  if (call.succeeded()) return {.step = "kubectl", .passed = true, .finding = "the cluster answers"};
  std::string advice =
      "see whether 'kubectl get pods' works; executor.context and executor.kubeconfig choose a cluster";
  if (program_is_missing(call)) advice = "install kubectl, and put it on the PATH";
  if (mentions(call.errors, {"Forbidden"})) advice = kRoleAdvice;
  if (mentions(call.errors, {"doesn't have a resource type"})) {
    advice = "install the controller for " + title_of(kind) + " resources in the cluster, or leave executor.kind out";
  }
  return {.step = "kubectl", .finding = complaint_of(call, "kubectl"), .advice = advice};
}

Check check_permissions(const Value& options) {
  const std::string workloads = resource_of(kind_of(options));
  const std::vector<std::vector<std::string>> needs = {{"create", workloads}, {"delete", workloads},
                                                       {"get", "pods"},       {"list", "pods"},
                                                       {"watch", "pods"},     {"create", "pods", "--subresource=exec"}};
  std::vector<std::string> missing;
  for (std::vector<std::string> need : needs) {
    const std::string words = need[0] + " " + need[1] + (need.size() > 2 ? "/exec" : "");
    need.insert(need.begin(), {"auth", "can-i"});
    if (!os::run_task(kubectl_call(options, need)).succeeded()) missing.push_back(words);
  }
  if (missing.empty()) return {.step = "permissions", .passed = true, .finding = "all that is needed is allowed"};
  return {.step = "permissions", .finding = "this account may not " + join(missing, ", "), .advice = kRoleAdvice};
}

Check check_manifest(const PlatformContext& context) {
  os::Subprocess::Task task = kubectl_call(context.options, {"create", "--dry-run=server", "-f", "-"});
  const HostRequest request{.name = host_name_prefix(context.experiment_id), .script = "true", .argv = {"true"}};
  task.input = to_json(manifest_for(context, request));
  const os::Captured call = os::run_task(std::move(task));
  const std::string title = title_of(kind_of(context.options));
  if (call.succeeded()) return {.step = "manifest", .passed = true, .finding = "the cluster would take the " + title};
  return {.step = "manifest",
          .finding = complaint_of(call, "kubectl"),
          .advice = "check executor.namespace, and executor.pod against 'kubectl explain pod.spec'"};
}

void run_or_throw(os::Subprocess::Task task) {
  const os::Captured call = os::run_task(std::move(task));
  if (!call.succeeded()) throw std::runtime_error("kubectl failed: " + complaint_of(call, "kubectl"));
}

}  // namespace

std::vector<Check> check_access(const PlatformContext& context) {
  std::vector<Check> checks = {check_cluster(context.options)};
  if (checks.back().passed) checks.push_back(check_permissions(context.options));
  if (checks.back().passed) checks.push_back(check_manifest(context));
  return checks;
}

std::string advice_on_exec(const std::string& errors) {
  if (mentions(errors, {"Forbidden", "forbidden"})) return kRoleAdvice;
  return mentions(errors, {"error dialing backend"}) ? "the API server cannot reach the pod's node" : "";
}

// FrameworkController asks for the foreground, so that no pod outlives its Framework.
os::Subprocess::Task deletion_call(const Value& options, const std::vector<std::string>& names) {
  const Kind kind = kind_of(options);
  std::vector<std::string> arguments = {"delete", resource_of(kind), "--ignore-not-found", "--wait=false",
                                        kind == Kind::kFramework ? "--cascade=foreground" : "--cascade=background"};
  arguments.insert(arguments.end(), names.begin(), names.end());
  return kubectl_call(options, arguments);
}

std::vector<Remnant> find_remnants(const PlatformContext& context) {
  const std::string origin = origin_label(context.state_dir);
  std::map<std::string, Remnant> found;
  os::Subprocess::Task task = kubectl_call(context.options, {"get", resource_of(kind_of(context.options)) + ",pods",
                                                             std::string("--selector=") + kHostLabel, "-o", "json"});
  task.on_output = ObjectSplitter(1, [&](const Value& object) {
    const Value& labels = object["metadata"]["labels"];
    const std::string name = labels[kHostLabel].string_or_empty();
    const bool ours = labels[kExperimentLabel] == context.experiment_id;
    if (!ours && labels[kOriginLabel] != origin) return;
    if (object["kind"] != "Pod") {
      found[name] = {name, to_text(object["kind"]) + " without a pod", ours};
    } else if (const auto owner = found.find(name); owner != found.end()) {
      owner->second.state = "pod " + read_pod(object).name + ", " + object["status"]["phase"].string_or_empty();
    }
  });
  run_or_throw(std::move(task));
  std::vector<Remnant> remnants;
  remnants.reserve(found.size());
  for (auto& [name, remnant] : found) remnants.push_back(std::move(remnant));
  return remnants;
}

void delete_workloads(const Value& options, const std::vector<std::string>& names) {
  if (!names.empty()) run_or_throw(deletion_call(options, names));
}

}  // namespace trimtab::kubernetes
