#include "agent/protocol/home.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/layout.h"
#include "core/text.h"
#include "os/file.h"

namespace trimtab::agent::home {

LockHolder LockHolder::parse(std::string_view text) {
  const std::vector<std::string> words = split(text, ' ');
  return words.size() == 4 ? LockHolder{parse_integer(words[1]).value_or(0), words[3]} : LockHolder{};
}

std::optional<AttemptKey> key_in(std::string_view name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return std::nullopt;
  name.remove_suffix(suffix.size());
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto trial = id_from_name(name.substr(0, dot));
  name.remove_prefix(dot + 1);
  const std::size_t mark = name.find('r');
  const auto attempt = parse_integer(name.substr(0, mark));
  const auto rank = mark == std::string_view::npos ? 0 : parse_integer(name.substr(mark + 1));
  if (!trial || !attempt || !rank) return std::nullopt;
  return AttemptKey{.trial = *trial, .attempt = *attempt, .rank = *rank};
}

void make(const std::string& home_dir) {
  if (os::is_directory(home_dir)) return;
  os::make_directories(os::parent_path(home_dir));
  if (mkdir(home_dir.c_str(), S_IRWXU) != 0 && !os::is_directory(home_dir)) os::fail("make the folder", home_dir);
}

void vacate() try {
  const std::string home_dir = os::current_directory();
  os::remove_tree(home_dir);
  rmdir(os::parent_path(home_dir).c_str());
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): NFS keeps a folder while a file in it is open
}

void make_folders() {
  os::make_directories(kMetrics);
  os::make_directories(os::parent_path(layout::log_file(kHere, {})));
}

bool has_room_for(std::size_t bytes) {
  // Only writing tells: quotas and blocks reserved for root are not in the file system's own count.
  const std::string probe = std::string(kAgent) + "/room";
  bool full = false;
  try {
    os::write_file(probe, std::string(bytes, 'x'));
  } catch (const os::Error& error) {
    full = error.code() == ENOSPC || error.code() == EDQUOT;
  }
  unlink(probe.c_str());
  return !full;
}

}  // namespace trimtab::agent::home
