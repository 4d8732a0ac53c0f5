#pragma once
// An agent's home is the folder that holds its experiment's files on that host. These are the paths of the agent's own
// files there; core/layout.h has those that others read. The agent runs with its home as its current directory, so the
// paths stay right when the folder is moved.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/ids.h"

namespace trimtab::agent::home {

inline const std::string kHere = ".";
constexpr const char* kAgent = "agent";
constexpr const char* kLock = "agent/lock";
constexpr const char* kKeepersLock = "agent/keepers.lock";
constexpr const char* kErrors = "agent/errors.log";
constexpr const char* kMailbox = "agent/mailbox";
constexpr const char* kMetrics = "agent/metrics";
constexpr const char* kPython = "agent/python";
constexpr const char* kSocketNote = "agent/socket-path";
constexpr const char* kTrash = "agent/trash";
constexpr const char* kWork = "agent/work";
constexpr std::string_view kSpoolSuffix = ".spool";
constexpr std::string_view kMetricsSuffix = ".jsonl";

inline std::string spool(AttemptKey key) { return (kAgent + ("/" + key.text())).append(kSpoolSuffix); }
inline std::string metrics(AttemptKey key) { return (kMetrics + ("/" + key.text())).append(kMetricsSuffix); }
// How the trial ended, left by a keeper whose agent died before it could record that.
inline std::string outcome(AttemptKey key) { return kAgent + ("/" + key.text()) + ".outcome"; }
// The attempt's scratch folder, for its restored checkpoint and for checkpoints on their way. It is made on demand, and
// removed when the attempt ends.
inline std::string work(AttemptKey key) { return kWork + ("/" + key.text()); }
inline std::string restored(AttemptKey key) { return work(key) + "/restored"; }

// The agent that holds kLock, as that file stores it.
struct LockHolder {
  std::int64_t pid = 0;  // 0 if the file names none
  std::string host;

  [[nodiscard]] std::string text() const { return "process " + std::to_string(pid) + " on " + host; }
  static LockHolder parse(std::string_view text);
};

// The attempt in a name such as "7.0.spool", if the name is one and ends in `suffix`.
std::optional<AttemptKey> key_in(std::string_view name, std::string_view suffix = "");

// Makes a home away from the state folder, which only this user can enter.
void make(const std::string& home_dir);
// Deletes the current home, and the experiment's folder around it if that is then empty.
void vacate();

// Makes the folders that every attempt needs.
void make_folders();

// Whether that many bytes can be written into the home at this moment.
bool has_room_for(std::size_t bytes);

}  // namespace trimtab::agent::home
