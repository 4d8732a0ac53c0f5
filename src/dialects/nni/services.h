#pragma once
#include "dialects/nni/reading.h"

namespace trimtab::config::nni {

// What a trial is, as the top level says and a training service may override.
struct TrialSettings {
  const Node* command = nullptr;
  const Node* folder = nullptr;
  const Node* gpus = nullptr;
};

// The fields that describe one training service. v1 spreads them over its own section and `trial`.
struct Service {
  std::string platform;
  const Node& named_at;
  Fields& own;
  Fields& trial_fields;  // the same as `own` in v2
};

// Gives the native document its command, working folder, resources and executors.
void translate_services(Fields& top, Reading& reading);

// For adl, kubeflow and frameworkcontroller. Returns the executor, and sets all else that their roles determine.
Value translate_pods(const Service& service, const TrialSettings& trial, const Node* shared_storage, Reading& reading);

// NNI runs a command under bash.
void put_command(const std::string& line, const Node& origin, Reading& reading);
// The code that trials run in.
void put_workdir(const Node* folder, Reading& reading);

}  // namespace trimtab::config::nni
