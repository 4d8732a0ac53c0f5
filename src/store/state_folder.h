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
// Where a writer saves the experiment when it finds that its journal was deleted or replaced.
inline std::string rescued_journal_path(const std::string& state_dir) { return state_dir + "/journal.rescued.sqlite"; }
inline std::string lease_path(const std::string& state_dir) { return state_dir + "/controller.lease"; }
bool is_state_folder(const std::string& path);

// The process that holds a state folder's lock, and so is the only one that may write to the journal.
struct Holder {
  // What kind of process holds the lock.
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
  // A text that differs between any two holders, and can be part of a file name.
  [[nodiscard]] std::string token() const;
};

std::optional<Holder> holder_of(const std::string& state_dir);
// What messages call the holder, such as "its controller".
const char* name_of_role(const Holder& holder);
// What to tell the user if this holder is suspended; else empty.
std::string describe_suspended_holder(const Holder& holder);

class Lease;

// The right to write to a state folder, for as long as this object lives. If locks fail in a way that cannot be
// detected, the journal still lets only one writer commit.
struct StateFolderLock {
  os::FileLock lock;
  std::shared_ptr<Lease> lease;  // only on a network file system
};

// Makes the folder if need be and takes its lock, waiting for a kCommand to finish. Throws InputError when another
// process holds the lock, or when the folder has unrelated files under names that an experiment uses.
StateFolderLock lock_state_folder(const std::string& state_dir, Holder::Role role);
// Nullopt when another process holds the lock.
std::optional<StateFolderLock> try_lock_state_folder(const std::string& state_dir, Holder::Role role);

// Moves the experiment into a new folder within the state folder, and returns the new folder. The caller holds the
// lock, and has ended the agent. If the move is cut short, whoever takes the lock next completes it.
std::string set_experiment_aside(const std::string& state_dir);

// Makes the journal unreadable to users who cannot read `file`, whose secrets the journal is going to hold.
void restrict_journal_permissions(const std::string& state_dir, const std::string& file);

// Deletes what trimtab has put into one of a state folder's folders, and the folder if that leaves it empty.
void remove_own_entries(const std::string& folder);

// PARENT/1, or the first higher number that does not exist.
std::string unused_folder_in(const std::string& parent);

// 32 hexadecimal digits from the system's source of randomness.
std::string new_experiment_id();

}  // namespace trimtab
