#pragma once
// An experiment's folder as a whole, and who may write to it. core/layout.h names the agent's files in it.
#include <cstdint>
#include <optional>
#include <string>

#include "core/text.h"
#include "os/lock.h"

namespace trimtab {

inline std::string journal_path(const std::string& state_dir) { return state_dir + "/journal.sqlite"; }
bool is_state_folder(const std::string& path);

// The one process that may write to the journal.
struct Holder {
  enum class Role : std::uint8_t {
    kController,  // runs trials, and takes steering requests
    kCommand,     // makes one change and is gone
    kStudy,       // a Python program
  };

  Role role = Role::kCommand;
  std::string host;
  std::int64_t pid = 0;
  Millis since = 0;

  // "a controller (process 4242 on node7, for 3m20s)"
  [[nodiscard]] std::string describe() const;
  // Differs between any two holders, and is fit for a file name.
  [[nodiscard]] std::string token() const;
};

std::optional<Holder> holder_of(const std::string& state_dir);

// Makes the folder if need be and takes its lock, waiting out a kCommand. Throws InputError, naming the holder,
// when another has it, and when the folder holds someone else's files under names that an experiment uses.
os::FileLock hold_state_folder(const std::string& state_dir, Holder::Role role);
// Nullopt when another has it.
std::optional<os::FileLock> try_hold_state_folder(const std::string& state_dir, Holder::Role role);

// Moves the experiment into a new folder within this one, and returns that. The caller holds the lock, and has
// ended the agent. If this is cut short, the next hold_state_folder completes it.
std::string set_experiment_aside(const std::string& state_dir);

// 32 hexadecimal digits from the system's source of randomness.
std::string new_experiment_id();

}  // namespace trimtab
