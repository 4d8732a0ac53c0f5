#include "store/state_folder.h"

#include <fmt/core.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/front_end.h"
#include "core/json.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/waiting.h"
#include "os/watch.h"
#include "store/journal.h"
#include "store/lease.h"
#include "store/ownership.h"

namespace trimtab {
namespace {

constexpr std::array<std::string_view, 3> kRoles = {"controller", "command", "study"};
constexpr std::array kFolders = {"agent", "checkpoints", "code",   "hosts", "incoming",
                                 "logs",  "snapshots",   "trials", "work"};
constexpr std::array kFiles = {"controller.log",         "journal.sqlite-wal", "journal.sqlite-shm",
                               "journal.sqlite-journal", "journal.sqlite",     "journal.rescued.sqlite"};

std::string lock_path(const std::string& state_dir) { return state_dir + "/controller.lock"; }
std::string moving_path(const std::string& state_dir) { return state_dir + "/earlier/moving"; }

std::string finish_setting_aside(const std::string& state_dir) {
  const auto move = [&state_dir](const std::string& name) {
    if (os::exists(state_dir + "/" + name))
      os::rename_path(state_dir + "/" + name, moving_path(state_dir) + "/" + name);
  };
  // The marks follow the folders. Once they have gone, all that is left in those folders is the user's.
  const bool have_folders_gone = os::exists(moving_path(state_dir) + "/" + kMarksFolder);
  for (const std::string folder : kFolders) {
    if (have_folders_gone) break;
    const std::string path = fmt::format("{}/{}", state_dir, folder);
    std::vector<std::string> names = os::is_directory(path) ? os::list_directory(path) : std::vector<std::string>();
    const bool is_shared =
        std::erase_if(names, [&](const auto& name) { return !made_entry(state_dir, folder, name); }) > 0;
    if (!is_shared && !os::exists(moving_path(state_dir) + "/" + folder)) {
      move(folder);
      continue;
    }
    os::make_directories(moving_path(state_dir) + "/" + folder);
    for (const std::string& name : names) move(fmt::format("{}/{}", folder, name));
  }
  move(kMarksFolder);
  std::ranges::for_each(kFiles, move);
  std::string target = unused_folder_in(state_dir + "/earlier");
  os::rename_path(moving_path(state_dir), target);
  os::make_directories(state_dir + "/" + kMarksFolder);
  os::sync_path(state_dir);
  return target;
}

void refuse_unrelated_files(const std::string& state_dir) {
  if (os::exists(state_dir) && !os::is_directory(state_dir)) {
    throw InputError(state_dir + " is a file, so it cannot hold an experiment: choose another " +
                     std::string(dir_option()));
  }
  // A folder with a lock file is an experiment whose journal has been deleted.
  if (is_state_folder(state_dir) || os::exists(moving_path(state_dir)) || os::exists(lock_path(state_dir))) return;
  for (const char* name : kFolders) {
    if (!os::exists(state_dir + "/" + name)) continue;
    throw InputError(
        fmt::format("{} holds no experiment, but has a '{}', which trimtab would write into: "
                    "choose a new or empty folder with {}",
                    state_dir, name, dir_option()));
  }
}

// Throws for a journal from a later release. Called before the lock is taken, since that writes into the folder.
void refuse_later_journal(const std::string& state_dir) {
  try {
    if (is_state_folder(state_dir)) Journal::open_to_read(state_dir);
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): a damaged one can still be set aside
  }
}

Holder holder_from(const std::string& text) {
  try {
    const Value holder = parse_json(text);
    const auto* const role = std::ranges::find(kRoles, holder.at("role").as_string());
    return {role == kRoles.end() ? Holder::Role::kStudy : static_cast<Holder::Role>(role - kRoles.begin()),
            holder.at("host").as_string(), holder.at("pid").as_int(), holder.at("since").as_int()};
  } catch (const FormatError&) {
    // The holder has the lock, but has not yet written who it is.
    return {.host = "an unknown host", .since = os::now_ms()};
  }
}

bool is_other_users(std::int64_t pid) {
  struct stat process{};
  return stat(fmt::format("/proc/{}", pid).c_str(), &process) == 0 && process.st_uid != geteuid();
}

// A holder whose lock may not be visible here: on another host, or another user's on a file system without locks.
std::optional<Holder> holder_elsewhere(const std::string& state_dir) {
  const auto text = Lease::holder(lease_path(state_dir));
  if (!text || !os::is_network_filesystem(state_dir)) return std::nullopt;
  Holder holder = holder_from(*text);
  return holder.host != os::host_name() || is_other_users(holder.pid) ? std::optional(std::move(holder)) : std::nullopt;
}

// How long to wait for the lock. A killed process releases it a moment later, and a child that it was starting later
// still.
Millis wait_limit_for(const Holder& holder) {
  if (holder.role == Holder::Role::kCommand) return 60'000;
  const bool is_gone = holder.host == os::host_name() && !os::exists(fmt::format("/proc/{}", holder.pid));
  return is_gone ? 10'000 : 250;
}

}  // namespace

bool is_state_folder(const std::string& path) {
  return os::is_file(journal_path(path)) || os::is_file(rescued_journal_path(path));
}

std::string Holder::describe() const {
  return fmt::format(
      "{} (process {} on {}, for {}{})",
      role == Role::kStudy ? "a Python study" : fmt::format("a {}", kRoles.at(static_cast<std::size_t>(role))), pid,
      host, format_duration(std::max<Millis>(0, os::now_ms() - since)),
      os::is_suspended(host, pid) ? ", now suspended" : "");
}

std::string Holder::token() const { return fmt::format("{}-{}", since, pid); }

const char* name_of_role(const Holder& holder) {
  if (holder.role == Holder::Role::kController) return "its controller";
  return holder.role == Holder::Role::kStudy ? "its Python study" : "another command";
}

std::string describe_suspended_holder(const Holder& holder) {
  return os::is_suspended(holder.host, holder.pid) ? os::describe_suspension(name_of_role(holder), holder.pid) : "";
}

std::optional<Holder> holder_of(const std::string& state_dir) {
  const auto text = os::FileLock::holder(lock_path(state_dir));
  return text ? holder_from(*text) : holder_elsewhere(state_dir);
}

std::optional<StateFolderLock> try_lock_state_folder(const std::string& state_dir, Holder::Role role) {
  refuse_later_journal(state_dir);
  if (holder_elsewhere(state_dir)) return std::nullopt;
  const std::string text = to_json(Value::map({{"role", kRoles.at(static_cast<std::size_t>(role))},
                                               {"host", os::host_name()},
                                               {"pid", os::own_pid()},
                                               {"since", os::now_ms()}}));
  auto lock = os::FileLock::try_take(lock_path(state_dir), text);
  if (!lock) return std::nullopt;
  StateFolderLock held{std::move(*lock)};
  if (os::is_network_filesystem(state_dir)) {
    held.lease = Lease::try_take(lease_path(state_dir), text, [&state_dir] { return !holder_elsewhere(state_dir); });
    if (!held.lease) return std::nullopt;
  }
  if (!os::exists(moving_path(state_dir))) add_missing_marks(state_dir);
  return held;
}

StateFolderLock lock_state_folder(const std::string& state_dir, Holder::Role role) {
  constexpr Millis kPollInterval = 20;
  refuse_unrelated_files(state_dir);
  os::make_directories(state_dir);
  for (os::WaitNotice notice;;) {
    if (auto lock = try_lock_state_folder(state_dir, role)) {
      if (os::exists(moving_path(state_dir))) finish_setting_aside(state_dir);
      return std::move(*lock);
    }
    const auto holder = holder_of(state_dir);
    if (notice.waited() >= os::kSilentWait) {
      notice.say(printable(
          holder ? fmt::format("waiting for process {} on {}, which holds {}", holder->pid, holder->host, state_dir)
                 : "waiting for another host, which is taking " + state_dir));
    }
    if (holder && notice.waited() > wait_limit_for(*holder)) {
      throw InputError(fmt::format(
          "{} is held by {}{}{}", state_dir, holder->describe(),
          holder->role == Holder::Role::kController ? ": watch it with `trimtab status`, or end it with `trimtab stop`"
                                                    : "",
          holder->host == os::host_name()
              ? ""
              : ". If that has died, the folder is free within " + format_duration(Lease::kLength)));
    }
    os::FileWatch().wait(kPollInterval);
  }
}

std::string set_experiment_aside(const std::string& state_dir) {
  os::make_directories(moving_path(state_dir));
  return finish_setting_aside(state_dir);
}

void restrict_journal_permissions(const std::string& state_dir, const std::string& file) {
  const auto source = os::file_info(file);
  if (!source || (source->permissions & S_IROTH) != 0) return;
  const unsigned hidden = (source->permissions & S_IRGRP) != 0 ? S_IRWXO : S_IRWXG | S_IRWXO;
  for (const char* ending : {"", "-wal", "-journal"}) {
    const std::string path = journal_path(state_dir) + ending;
    if (const auto info = os::file_info(path)) chmod(path.c_str(), info->permissions & ~hidden);
  }
}

void remove_own_entries(const std::string& folder) {
  if (!os::is_directory(folder)) return;
  for (const std::string& name : os::list_directory(folder)) {
    if (made_entry(os::parent_path(folder), os::file_name(folder), name))
      os::remove_tree(fmt::format("{}/{}", folder, name));
  }
  rmdir(folder.c_str());
}

std::string unused_folder_in(const std::string& parent) {
  std::string folder;
  for (int number = 1; folder.empty() || os::exists(folder); ++number) folder = fmt::format("{}/{}", parent, number);
  return folder;
}

std::string new_experiment_id() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) os::fail("read", "the system's randomness");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace trimtab
