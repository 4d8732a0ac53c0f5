#pragma once
// Fitting a pod to a namespace's policy. Each change could break an image or a `setup` that needs root, or slow a
// trial down, so none is made before the cluster has refused a pod without it.
#include <string_view>

#include "core/value.h"

namespace trimtab::kubernetes {

// The changes to a pod that the cluster has asked for so far.
struct Adaptations {
  bool restricted = false;     // all that the Pod Security Standard "restricted" demands
  bool numeric_user = false;   // the image does not name a user other than root by number
  bool replaces_root = false;  // the image's user is root, so the new one has no home and no name there
  bool cpu_limit = false;

  // Adds what this error message of the cluster asks for.
  void add_for(std::string_view error_text);
  // Fills in what the pod's spec leaves open, and overrides nothing.
  void apply_to(Value& pod_spec) const;

  friend bool operator==(const Adaptations&, const Adaptations&) = default;
};

}  // namespace trimtab::kubernetes
