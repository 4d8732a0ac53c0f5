#pragma once
#include "dialects/nni/translator.h"

namespace trimtab::dialects::nni {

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
void translate_services(Fields& top, Translator& translator);

// For adl, kubeflow and frameworkcontroller: returns the executor, and sets the command and resources of their roles.
Value translate_pods(const Service& service, const TrialSettings& trial, const Node* shared_storage,
                     Translator& translator);

// Sets the native command.
void put_command(const std::string& line, const Node& origin, Translator& translator);
// Sets the folder that trials run in, and the file that lists what is not copied.
void put_workdir(const Node* folder, Translator& translator);

}  // namespace trimtab::dialects::nni
