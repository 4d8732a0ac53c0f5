#pragma once
// The experiments that nnictl knows. Each is a state folder, with a link to it in ~/nni-experiments/.trimtab, where
// trimtab's own commands find it too. NNI's own registry is only read.
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "core/value.h"
#include "os/lock.h"

namespace trimtab::nnictl {

struct Registered {
  std::string id;
  std::string state_dir;

  // What its server said when it began: {pid, host, port, url, is_viewing}. Nullopt while it has none.
  [[nodiscard]] std::optional<Value> server() const;
  // For the process that serves it. Throws InputError if another does.
  [[nodiscard]] os::FileLock hold(const Value& server) const;
  // The config that NNI stored for an experiment that was taken over. It may hold a password.
  [[nodiscard]] std::string former_config_path() const { return state_dir + "/nni-config.json"; }
  [[nodiscard]] std::string log_path() const { return state_dir + "/controller.log"; }

  // What nnictl keeps beside the journal: `taken_from`, the folder of the NNI experiment that it carries on, and
  // `code_dir`, where `experiment load` was told that the code is.
  [[nodiscard]] Value notes() const;
  void note(std::string_view key, const std::string& text) const;
};

// Makes it, unless it exists, and lets only this user read it.
void make_private_file(const std::string& path);

// ~/nni-experiments
std::string home_folder();
// Without a leading ~, and absolute.
std::string expanded(const std::string& path, const std::string& base = "");

std::vector<Registered> registered_experiments();
void enter(const Registered& experiment);
void strike(const Registered& experiment);

// By its id or a start of it that fits one, or by the id of the NNI experiment that it carries on.
std::optional<Registered> find_experiment(const std::string& id);
// The one that the arguments name, or else the only one that is served. Throws InputError.
Registered experiment_meant(const Arguments& arguments);

// The folder of an experiment that NNI itself ran, if there is one of this id. `parent` may be empty.
std::optional<std::string> find_nnis_own(const std::string& id, const std::string& parent);

}  // namespace trimtab::nnictl
