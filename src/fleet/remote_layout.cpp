#include "fleet/remote_layout.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "core/shell_words.h"
#include "os/file.h"
#include "store/content_hash.h"
#include "store/ownership.h"

namespace trimtab::fleet {
namespace {

constexpr const char* kOwnProgram = "/proc/self/exe";

std::string agent_in_root() { return "agents/" + own_hash().substr(0, 16); }

void install_in(const std::string& path) {
  if (os::exists(path)) return;
  const std::string partial = path + "." + std::to_string(os::own_pid());
  os::make_directories(os::parent_path(path));
  os::write_file_atomically(partial, os::read_file(kOwnProgram));
  chmod(partial.c_str(), 0755);
  os::rename_path(partial, path);
}

// Lines for `sh` that end a job on a machine which cannot run this program. They pass on one without uname.
std::string system_check() {
  return fmt::format(R"sh(if system=$(uname -sm 2>/dev/null) && [ "$system" != {0} ]; then
  echo "trimtab: this node is $system, and this trimtab runs on "{0} >&2; exit 126
fi)sh",
                     shell_quote(own_system()));
}

}  // namespace

// Hosts may share their home folders, so each needs a folder of its own.
std::string home_for(const std::string& experiment_id, const HostId& host) {
  std::string name = host;
  std::ranges::replace_if(name, [](unsigned char one) { return std::isalnum(one) == 0 && one != '-'; }, '_');
  return "experiments/" + experiment_id + "/" +
         (name == host ? name : name.substr(0, 64) + "-" + hash_text(host).substr(0, 6));
}

const std::string& own_hash() {
  static const std::string kHash = hash_file(kOwnProgram);
  return kHash;
}

const std::string& own_system() {
  static const std::string kSystem = [] {
    utsname system{};
    uname(&system);
    return fmt::format("{} {}", &system.sysname[0], &system.machine[0]);
  }();
  return kSystem;
}

std::string RemoteLayout::agent_path() const {
  return installed_agent.empty() ? root + "/" + agent_in_root() : installed_agent;
}

std::vector<std::string> RemoteLayout::argv(const std::vector<std::string>& role) const {
  std::vector<std::string> words = {agent_path(), "agent"};
  words.insert(words.end(), role.begin(), role.end());
  words.insert(words.end(), {"--root", root, "--home", home_path(), "--experiment", experiment_id});
  return words;
}

std::string RemoteLayout::variables() const {
  std::string place = shell_quote(root);
  if (!root.starts_with('/')) place = "\"$HOME\"/" + shell_quote(root.substr(root.starts_with("~/") ? 2 : 0));
  if (root.empty()) place = "\"${XDG_CACHE_HOME:-$HOME/.cache}\"/trimtab";
  return fmt::format("root={}; agent={}", place,
                     installed_agent.empty() ? "\"$root\"/" + agent_in_root() : shell_quote(installed_agent));
}

std::string RemoteLayout::exec_line(std::string_view role, std::string_view wrapper) const {
  return fmt::format(R"(exec {} "$agent" agent {} --root "$root" --home "$root"/{} --experiment {})", wrapper, role,
                     shell_quote(home), shell_quote(experiment_id));
}

std::string script_in_shared_folder(const RemoteLayout& layout, Millis linger) {
  return fmt::format(R"sh({0}
{1}
if [ ! -x "$agent" ]; then
  echo "trimtab: this node does not see $root; put the state folder on a shared disk" >&2; exit 127
fi
{2}
)sh",
                     layout.variables(), system_check(), layout.exec_line(fmt::format("poll --linger {}", linger)));
}

// As a container's first process, a shell ignores SIGTERM unless it has a trap for it.
std::string script_awaiting_agent(const RemoteLayout& layout, Millis linger, Millis keep_results) {
  return fmt::format(R"sh({0}
{3}
trap 'exit 143' TERM
tenths=0
until [ -x "$agent" ]; do
  if [ "$tenths" -gt {1} ]; then echo "trimtab: no controller came within executor.linger" >&2; exit 0; fi
  if [ "$tenths" -lt 300 ] && sleep 0.1 2>/dev/null; then tenths=$((tenths + 1)); else sleep 1; tenths=$((tenths + 10)); fi
done
{2}
)sh",
                     layout.variables(), std::max<Millis>(linger / 100, 600),
                     layout.exec_line(fmt::format("stay --linger {} --keep {}", linger, keep_results)), system_check());
}

void prepare_shared_home(const RemoteLayout& layout, const std::string& state_dir) {
  install_in(layout.agent_path());
  os::make_directories(layout.home_path());
  for (const std::string name : {"checkpoints", "logs", "trials", "work", kMarksFolder}) {
    os::make_directories(fmt::format("{}/{}", state_dir, name));
    const std::string link = fmt::format("{}/{}", layout.home_path(), name);
    if (symlink(("../../" + name).c_str(), link.c_str()) != 0 && errno != EEXIST) os::fail("make", link);
  }
}

}  // namespace trimtab::fleet
