#include "executors/kubernetes/cleanup.h"

#include <map>
#include <ranges>
#include <stdexcept>

#include "core/json.h"
#include "executors/client_calls.h"
#include "executors/kubernetes/kubectl.h"
#include "executors/kubernetes/manifest.h"
#include "executors/kubernetes/pods.h"
#include "executors/kubernetes/workloads.h"

namespace trimtab::kubernetes {
namespace {

void run_or_throw(os::Subprocess::Task task) {
  const os::ProgramResult call = os::run_task(std::move(task));
  if (!call.succeeded()) throw std::runtime_error("kubectl failed: " + error_summary(call, "kubectl"));
}

}  // namespace

// FrameworkController asks for the foreground, so that no pod outlives its Framework.
os::Subprocess::Task deletion_call(const Value& options, const std::vector<std::string>& names) {
  const Kind kind = kind_of(options);
  std::vector<std::string> arguments = {"delete", resource_of(kind), "--ignore-not-found", "--wait=false",
                                        kind == Kind::kFramework ? "--cascade=foreground" : "--cascade=background"};
  arguments.insert(arguments.end(), names.begin(), names.end());
  return kubectl_call(options, arguments);
}

std::vector<ExistingHost> find_workloads(const PlatformContext& context) {
  const std::string origin = origin_label(context.state_dir);
  std::map<std::string, ExistingHost> found;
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
  const auto hosts = std::views::values(found);
  return {hosts.begin(), hosts.end()};
}

void delete_workloads(const Value& options, const std::vector<std::string>& names) {
  if (!names.empty()) run_or_throw(deletion_call(options, names));
}

}  // namespace trimtab::kubernetes
