#include "executors/kubernetes/admission.h"

#include <algorithm>

#include "executors/client_calls.h"
#include "executors/kubernetes/manifest.h"

namespace trimtab::kubernetes {
namespace {

constexpr int kUserId = 1000;  // the first user of most images
constexpr const char* kHome = "/trimtab-home";

Value& set_default(Value& map, std::string_view key, Value value) {
  Value* given = map.find(key);
  return given != nullptr && (given->is_map() || !value.is_map()) ? *given : map.set(key, std::move(value));
}

// False if the list has an entry of that name.
bool add_entry(Value& owner, std::string_view list, const Value& entry) {
  Value& entries = set_default(owner, list, Value::list());
  const auto has_name = [&entry](const Value& other) { return other["name"] == entry["name"]; };
  if (!entries.is_list() || std::ranges::any_of(entries.items(), has_name)) return false;
  entries.push(entry);
  return true;
}

void drop_privileges(Value& container) {
  Value& security = set_default(container, "securityContext", Value::map());
  if (security["privileged"].is_true()) return;
  set_default(security, "allowPrivilegeEscalation", false);
  set_default(set_default(security, "capabilities", Value::map()), "drop", Value::list({"ALL"}));
}

// Libraries keep caches under HOME, and Python's getpass.getuser() raises for a user without a name.
void add_home(Value& pod_spec, Value& container) {
  add_entry(container, "env", Value::map({{"name", "USER"}, {"value", "trimtab"}}));
  if (!add_entry(container, "env", Value::map({{"name", "HOME"}, {"value", kHome}}))) return;
  add_entry(container, "volumeMounts", Value::map({{"name", "trimtab-home"}, {"mountPath", kHome}}));
  add_entry(pod_spec, "volumes", Value::map({{"name", "trimtab-home"}, {"emptyDir", Value::map()}}));
}

void limit_cpus(Value& container) {
  if (const Value cpus = container["resources"]["requests"]["cpu"]; !cpus.is_null())
    set_default(set_default(*container.find("resources"), "limits", Value::map()), "cpu", cpus);
}

}  // namespace

// Policy engines such as Kyverno and Gatekeeper name the same fields as Pod Security.
void Adaptations::add_for(std::string_view error_text) {
  replaces_root = replaces_root || mentions(error_text, {"image will run as root"});
  numeric_user = numeric_user || replaces_root || mentions(error_text, {"image has non-numeric user"});
  restricted =
      restricted || numeric_user ||
      mentions(error_text, {"PodSecurity \"restricted", "runAsNonRoot", "allowPrivilegeEscalation",
                            "rivilege escalation", "seccompProfile", "capabilities.drop", "required capabilities"});
  cpu_limit = cpu_limit || mentions(error_text, {"limits.cpu for", "must specify limits.cpu", "equal to cpu limit",
                                                 "has no cpu limit"});
}

// No fsGroup is set, since the kubelet would then change the owner of every file on the user's volumes.
void Adaptations::apply_to(Value& pod_spec) const {
  const bool names_user = !pod_spec["securityContext"]["runAsUser"].is_null();
  if (restricted) {
    Value& security = set_default(pod_spec, "securityContext", Value::map());
    set_default(security, "runAsNonRoot", true);
    set_default(security, "seccompProfile", Value::map({{"type", "RuntimeDefault"}}));
    if (numeric_user) set_default(security, "runAsUser", kUserId);
  }
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_spec[list].is_list()) continue;
    Value containers = pod_spec[list];
    for (Value& container : containers.as_list()) {
      if (!container.is_map()) continue;
      if (restricted) drop_privileges(container);
      if (restricted && !names_user && container["name"] == kInstaller)
        set_default(*container.find("securityContext"), "runAsUser", kUserId);
      if (replaces_root && container["name"] == kContainer) add_home(pod_spec, container);
      if (cpu_limit) limit_cpus(container);
    }
    pod_spec.set(list, std::move(containers));
  }
}

}  // namespace trimtab::kubernetes
