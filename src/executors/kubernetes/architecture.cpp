#include "executors/kubernetes/architecture.h"

#include <sys/utsname.h>

#include <algorithm>

namespace trimtab::kubernetes {
namespace {

constexpr const char* kFormerLabel = "beta.kubernetes.io/arch";

bool has_any(const Value& list, const auto& condition) {
  return list.is_list() && std::ranges::any_of(list.items(), condition);
}

bool term_excludes(const Value& term) {
  return has_any(term["matchExpressions"], [](const Value& rule) {
    if (rule["key"] != kArchitectureLabel && rule["key"] != kFormerLabel) return false;
    const bool is_listed = has_any(rule["values"], [](const Value& value) { return value == own_architecture(); });
    return rule["operator"] == (is_listed ? "NotIn" : "In");
  });
}

}  // namespace

const std::string& own_architecture() {
  static const std::string kName = []() -> std::string {
    utsname system{};
    uname(&system);
    std::string machine = &system.machine[0];
    if (machine == "x86_64") return "amd64";
    return machine == "aarch64" ? "arm64" : machine;
  }();
  return kName;
}

bool excludes_own_architecture(const Value& pod_spec) {
  for (const char* label : {kArchitectureLabel, kFormerLabel}) {
    const Value& selected = pod_spec["nodeSelector"][label];
    if (!selected.is_null() && selected != own_architecture()) return true;
  }
  const Value& terms =
      pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
  return terms.is_list() && !terms.items().empty() && std::ranges::all_of(terms.items(), term_excludes);
}

}  // namespace trimtab::kubernetes
