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

// The process that serves an experiment, as it describes itself in its lock file. The fields are blank for a moment
// after the process has taken the lock.
struct ServerInfo {
  std::int64_t pid = 0;
  std::string host;
  std::int64_t port = 0;
  std::string url;
  bool is_viewing = false;  // `nnictl view` started the process, so it runs no trials
};

// An experiment that nnictl knows by its id.
struct Registered {
  std::string id;
  std::string state_dir;

  // Nullopt while no process serves the experiment.
  [[nodiscard]] std::optional<ServerInfo> server() const;
  // Throws InputError while a process serves the experiment.
  void require_stopped() const;
  // Takes the server's lock for this process. Throws InputError if another process has it.
  [[nodiscard]] os::FileLock hold(const ServerInfo& server) const;
  // The config that NNI stored for an experiment that was taken over. It may hold a password.
  [[nodiscard]] std::string former_config_path() const { return state_dir + "/nni-config.json"; }

  // What nnictl keeps beside the journal: `taken_from`, the folder of the NNI experiment that this one continues, and
  // `code_dir`, where `experiment load` was told that the code is.
  [[nodiscard]] Value notes() const;
  void note(std::string_view key, const std::string& text) const;
};

// Makes the file, unless it exists, and lets only this user read it.
void make_private_file(const std::string& path);

// ~/nni-experiments
std::string home_folder();
// The absolute path, with a leading ~ replaced by the home folder.
std::string expand_path(const std::string& path, const std::string& base = "");

std::vector<Registered> registered_experiments();
void add_to_registry(const Registered& experiment);
void remove_from_registry(const Registered& experiment);

// Finds an experiment by its id, by an unambiguous start of its id, or by the id of the NNI experiment that it
// continues.
std::optional<Registered> find_experiment(const std::string& id);
// The experiment that the arguments name, or else the only one that is being served. Throws InputError.
Registered select_experiment(const Arguments& arguments);

// The folder of an experiment that NNI itself ran, if there is one of this id. `parent` may be empty.
std::optional<std::string> find_native_nni_folder(const std::string& id, const std::string& parent);

}  // namespace trimtab::nnictl
