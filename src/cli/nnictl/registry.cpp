#include "cli/nnictl/registry.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/field_list.h"
#include "core/json.h"
#include "document/words.h"
#include "os/file.h"
#include "os/process.h"
#include "store/state_folder.h"

namespace trimtab::nnictl {
namespace {

std::string links_folder() { return home_folder() + "/.trimtab"; }

Value json_or_null(const std::optional<std::string>& text) try {
  return text ? parse_json(*text) : Value();
} catch (const FormatError&) {
  return {};
}

std::string ids_of(const std::vector<Registered>& all) { return join(names_by(all, &Registered::id), ", "); }

}  // namespace

void fields(Of<ServerInfo> auto& it, auto field) {
  field("pid", it.pid);
  field("host", it.host);
  field("port", it.port);
  field("url", it.url);
  field("is_viewing", it.is_viewing);
}

void Registered::require_stopped() const {
  if (server()) throw InputError(fmt::format("experiment {0} is running: stop it first, with `nnictl stop {0}`", id));
}

std::optional<ServerInfo> Registered::server() const {
  const auto text = os::FileLock::holder(state_dir + "/nnictl.lock");
  return text ? std::optional(read_as<ServerInfo>(json_or_null(text))) : std::nullopt;
}

os::FileLock Registered::hold(const ServerInfo& server) const {
  os::make_directories(state_dir);
  make_private_file(state_dir + "/nnictl.lock");  // its text has the dashboard's token
  auto lock = os::FileLock::try_take(state_dir + "/nnictl.lock", to_json(write_fields(server, {.with_blanks = true})));
  if (!lock) throw InputError(fmt::format("experiment {0} is running: `nnictl stop {0}` ends it", id));
  return std::move(*lock);
}

Value Registered::notes() const { return json_or_null(os::try_read_file(state_dir + "/nnictl.json")); }

void Registered::note(std::string_view key, const std::string& text) const {
  Value all = notes().members();
  all.set(key, text);
  os::write_file_atomically(state_dir + "/nnictl.json", to_json(all) + "\n");
}

void make_private_file(const std::string& path) {
  const os::File file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) os::fail("make", path);
  fchmod(file.fd(), S_IRUSR | S_IWUSR);  // a file that was copied or unpacked has lost its mode
}

std::string home_folder() { return expand_path("~/nni-experiments"); }

std::string expand_path(const std::string& path, const std::string& base) {
  if (path != "~" && !path.starts_with("~/")) return os::absolute_path(path, base);
  const auto home = os::environment_variable("HOME");
  if (!home || home->empty()) throw InputError("HOME is not set, and nnictl keeps its experiments there");
  return os::absolute_path(*home + path.substr(1));
}

std::vector<Registered> registered_experiments() {
  std::vector<Registered> all;
  if (!os::is_directory(links_folder())) return all;
  for (const std::string& id : os::list_directory(links_folder())) {
    if (const std::string link = links_folder() + "/" + id; is_state_folder(link))
      all.push_back({id, os::real_path(link)});
  }
  return all;
}

void add_to_registry(const Registered& experiment) {
  const std::string link = links_folder() + "/" + experiment.id;
  os::make_directories(links_folder());
  remove_from_registry(experiment);
  if (symlink(experiment.state_dir.c_str(), link.c_str()) != 0) os::fail("make", link);
}

void remove_from_registry(const Registered& experiment) { unlink((links_folder() + "/" + experiment.id).c_str()); }

std::optional<Registered> find_experiment(const std::string& id) {
  std::vector<Registered> fitting;
  for (const Registered& experiment : registered_experiments()) {
    const std::string former = experiment.notes()["taken_from"].string_or_empty();
    if (experiment.id == id || (!former.empty() && os::file_name(former) == id)) return experiment;
    if (!id.empty() && experiment.id.starts_with(id)) fitting.push_back(experiment);
  }
  if (fitting.size() > 1)
    throw InputError(printable(fmt::format("'{}' is the start of several ids: {}", id, ids_of(fitting))));
  return fitting.empty() ? std::nullopt : std::optional(fitting.front());
}

Registered select_experiment(const Arguments& arguments) {
  if (arguments.words.size() > 1) arguments.refuse(fmt::format("'{}' is one word too many", arguments.words[1]));
  if (!arguments.words.empty()) {
    const std::string& id = arguments.words.front();
    if (auto found = find_experiment(id)) return std::move(*found);
    throw InputError(printable(
        find_native_nni_folder(id, "")
            ? fmt::format("experiment {0} is NNI's own: `nnictl view {0}` or `nnictl resume {0}` takes it over", id)
            : fmt::format("there is no experiment '{}': `nnictl experiment list --all` shows them", id)));
  }
  std::vector<Registered> served = registered_experiments();
  std::erase_if(served, [](const Registered& experiment) { return !experiment.server(); });
  if (served.size() == 1) return served.front();
  throw InputError(served.empty() ? "no experiment is running, so name one: `nnictl experiment list --all` shows them"
                                  : "several experiments are running, so name one: " + ids_of(served));
}

std::optional<std::string> find_native_nni_folder(const std::string& id, const std::string& parent) {
  const Value listed = json_or_null(os::try_read_file(home_folder() + "/.experiment"))[id]["logDir"];
  for (const std::string& folder : {parent, listed.is_string() ? listed.as_string() : "", home_folder()}) {
    if (std::string path = os::absolute_path(id, folder); !folder.empty() && os::is_file(path + "/db/nni.sqlite"))
      return path;
  }
  return std::nullopt;
}

}  // namespace trimtab::nnictl
