#include "executors/kubernetes/checks.h"

#include <optional>
#include <set>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/errors.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

constexpr const char* kRoleAdvice = "have this account bound to the role in docs/kubernetes.md";

Check check_cluster(const Value& options) {
  const Kind kind = kind_of(options);
  const os::ProgramResult call = os::run_task(
      kubectl_call(options, {"get", resource_of(kind), std::string("--selector=") + kHostLabel, "-o", "name"}));
  if (call.succeeded()) return {.step = "kubectl", .passed = true, .finding = "the cluster answers"};
  std::string advice =
      "see whether 'kubectl get pods' works; executor.context and executor.kubeconfig choose a cluster";
  if (program_is_missing(call)) advice = "install kubectl, and put it on the PATH";
  if (is_unauthorized(call.errors) || is_plugin_failure(call.errors)) advice = "sign in to the cluster again";
  if (mentions(call.errors, {"Forbidden"})) advice = kRoleAdvice;
  if (mentions(call.errors, {"doesn't have a resource type"})) {
    advice = "install the controller for " + title_of(kind) + " resources in the cluster, or leave executor.kind out";
  }
  return {.step = "kubectl", .finding = error_summary(call, "kubectl"), .advice = advice};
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

HostRequest sample_request(const PlatformContext& context) {
  return {.name = host_name_prefix(context.experiment_id), .script = "true", .argv = {"true"}};
}

Value sample_pod(const PlatformContext& context, const Adaptations& adaptations = {}) {
  Value pod = pod_template_for(context, sample_request(context), adaptations);
  pod.find("metadata")->set("name", sample_request(context).name);
  pod.set("apiVersion", "v1");
  pod.set("kind", "Pod");
  return pod;
}

os::ProgramResult dry_run(const Value& options, const Value& object) {
  os::Subprocess::Task task = kubectl_call(options, {"create", "--dry-run=server", "-f", "-"});
  task.input = to_json(object);
  return os::run_task(std::move(task));
}

Check check_manifest(const PlatformContext& context) {
  os::ProgramResult call = dry_run(context.options, manifest_for(context, sample_request(context)));
  Adaptations adaptations;
  if (!call.succeeded()) adaptations.add_for(error_summary(call, "kubectl"));
  if (adaptations != Adaptations{})
    call = dry_run(context.options, manifest_for(context, sample_request(context), adaptations));
  const std::string title = title_of(kind_of(context.options));
  if (call.succeeded()) return {.step = "manifest", .passed = true, .finding = "the cluster would take the " + title};
  const std::string error_text = error_summary(call, "kubectl");
  return {.step = "manifest",
          .finding = error_text,
          .advice = classify_refusal(error_text) == FaultKind::kTransient
                        ? "this may pass, and a run would wait for that"
                        : "check executor.namespace, and executor.pod against 'kubectl explain pod.spec'"};
}

// Pod Security refuses pods, and only warns of a workload. An account that may not create pods gets the warning alone,
// which does not say whether the standard is enforced.
std::optional<Check> check_pod_security(const PlatformContext& context) {
  const auto problem = [&context](const Adaptations& adaptations) {
    const os::ProgramResult pod = dry_run(context.options, sample_pod(context, adaptations));
    if (mentions(pod.errors, {"violates PodSecurity"})) return error_summary(pod, "kubectl");
    if (!mentions(pod.errors, {"cannot create resource"})) return std::string();
    return security_warning(dry_run(context.options, manifest_for(context, sample_request(context), adaptations)));
  };
  if (problem({}).empty()) return std::nullopt;
  const std::string left = problem({.restricted = true});
  Check check{.step = "security", .passed = true};
  if (left.empty()) {
    check.finding = "where Pod Security \"restricted\" is enforced, trials run without root";
  } else if (left.starts_with("would violate")) {
    check.finding = "the probe shows whether this is enforced: executor.pod " + last_line_of(left);
  } else {
    check = {.step = "security", .finding = left, .advice = "take that out of executor.pod, or use another namespace"};
  }
  return check;
}

// Nullopt for an account that may not list nodes.
std::optional<Check> check_architecture(const PlatformContext& context) {
  if (std::string problem = architecture_conflict(context.options); !problem.empty())
    return Check{.step = "nodes", .finding = std::move(problem), .advice = "change the selector or affinity"};
  const std::string wanted = to_text(sample_pod(context)["spec"]["nodeSelector"][kArchitectureLabel]);
  if (wanted != own_architecture()) return std::nullopt;
  std::set<std::string> found;
  os::Subprocess::Task task = kubectl_call(context.options, {"get", "nodes", "-o", "json"});
  task.on_output = ObjectSplitter(1, [&found](const Value& node) {
    found.insert(node["metadata"]["labels"][kArchitectureLabel].string_or_empty());
  });
  if (!os::run_task(std::move(task)).succeeded() || found.empty()) return std::nullopt;
  if (found.contains(wanted)) return Check{.step = "nodes", .passed = true, .finding = "some are " + wanted};
  return Check{.step = "nodes",
               .finding = "pods need " + wanted + ", as this trimtab does, and the nodes are " +
                          join(std::vector(found.begin(), found.end()), ", "),
               .advice = "add such a node, or select the others in executor.pod and set executor.agent_image"};
}

// Kueue takes a Job for a queue that does not exist, and keeps it suspended.
std::optional<Check> check_queue(const PlatformContext& context) {
  const Value label = sample_pod(context)["metadata"]["labels"][kQueueLabel];
  if (label.is_null()) return std::nullopt;
  const std::string queue = to_text(label);
  const os::ProgramResult call =
      os::run_task(kubectl_call(context.options, {"get", "localqueues.kueue.x-k8s.io", "-o", "name", "--", queue}));
  if (call.succeeded()) return Check{.step = "queue", .passed = true, .finding = "Kueue has the queue " + queue};
  if (!mentions(call.errors, {"(NotFound)"})) return std::nullopt;
  return Check{.step = "queue",
               .finding = "this namespace has no LocalQueue " + queue,
               .advice = "'kubectl get localqueues' lists those that it has"};
}

}  // namespace

std::vector<Check> check_access(const PlatformContext& context) {
  std::vector<Check> checks = {check_cluster(context.options)};
  if (checks.back().passed) checks.push_back(check_permissions(context.options));
  if (checks.back().passed) checks.push_back(check_manifest(context));
  for (const auto further : {check_pod_security, check_architecture, check_queue}) {
    if (auto check = checks.back().passed ? further(context) : std::nullopt) checks.push_back(std::move(*check));
  }
  return checks;
}

std::string advice_on_exec(const std::string& errors) {
  if (mentions(errors, {"Forbidden", "forbidden"})) return kRoleAdvice;
  return mentions(errors, {"error dialing backend"}) ? "the API server cannot reach the pod's node" : "";
}

}  // namespace trimtab::kubernetes
