#pragma once
// An experiment's folder as a whole, and who may write to it. core/layout.h names the agent's files in it.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/text.h"
#include "os/lock.h"

namespace trimtab {

inline std::string journal_path(const std::string& state_dir) { return state_dir + "/journal.sqlite"; }
// Where a writer saves the experiment when it finds that its journal has been taken from under it.
inline std::string rescued_journal_path(const std::string& state_dir) { return state_dir + "/journal.rescued.sqlite"; }
inline std::string lease_path(const std::string& state_dir) { return state_dir + "/controller.lease"; }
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
// What messages call the holder, such as "the controller".
const char* name_of_role(const Holder& holder);
// What to tell the user if this holder is suspended; else empty.
std::string holder_suspension(const Holder& holder);

class Lease;

// The right to write to a state folder, for as long as this lives. Where locks fail in ways that nothing here can see,
// the journal still lets only one writer commit.
struct FolderHold {
  os::FileLock lock;
  std::shared_ptr<Lease> lease;  // on a network file system
};

// Makes the folder if need be and takes its lock, waiting out a kCommand. Throws InputError, naming the holder,
// when another has it, and when the folder holds someone else's files under names that an experiment uses.
FolderHold hold_state_folder(const std::string& state_dir, Holder::Role role);
// Nullopt when another has it.
std::optional<FolderHold> try_hold_state_folder(const std::string& state_dir, Holder::Role role);

// Moves the experiment into a new folder within this one, and returns that. The caller holds the lock, and has
// ended the agent. If this is cut short, the next hold_state_folder completes it.
std::string set_experiment_aside(const std::string& state_dir);

// Closes the journal to those who cannot read this file, whose secrets it is to hold.
void hide_journal_like(const std::string& state_dir, const std::string& file);

// Deletes what trimtab has put into one of a state folder's folders, and the folder if that leaves it empty.
void remove_own_entries(const std::string& folder);

// PARENT/1, or the first higher number that does not exist.
std::string unused_folder_in(const std::string& parent);

// 32 hexadecimal digits from the system's source of randomness.
std::string new_experiment_id();

}  // namespace trimtab
