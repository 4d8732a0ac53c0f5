// nnictl's `experiment export`, `experiment save` and `experiment load`.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/nnictl/nnictl.h"
#include "cli/nnictl/registry.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/json.h"
#include "core/python_json.h"
#include "exchange/csv.h"
#include "exchange/foreign_database.h"
#include "os/process.h"
#include "server/nni/views.h"

namespace trimtab::nnictl {
namespace {

// The value as Python's repr() writes it, which is what NNI's CSV holds for a list or a dict.
std::string python_repr(const Value& value) {
  std::vector<std::string> parts;
  if (value.is_map()) {
    for (const auto& [key, member] : value.as_map()) parts.push_back(python_repr(key) + ": " + python_repr(member));
    return "{" + join(parts, ", ") + "}";
  }
  if (value.is_list()) {
    for (const Value& item : value.as_list()) parts.push_back(python_repr(item));
    return "[" + join(parts, ", ") + "]";
  }
  if (value.is_bool()) return value.as_bool() ? "True" : "False";
  const std::string json = to_python_json(value);
  if (value.is_string() && json.find_first_of("'\\") == std::string::npos) return "'" + value.as_string() + "'";
  return value.is_null() ? "None" : json;
}

std::string as_csv(const Value& rows) {
  std::vector<std::string> headings;
  std::vector<Value> lines;
  for (const Value& row : rows.items()) {
    Value& line = lines.emplace_back(Value::map({{"trialJobId", row["trialJobId"]}}));
    const Value value = parse_json(row["value"].as_string());
    for (const Value& group : {row["parameter"], value.is_map() ? value : Value::map({{"reward", value}})}) {
      for (const auto& [name, cell] : group.members()) line.set(name, cell);
    }
    if (const Value* curve = row.find("intermediate"))
      line.set("intermediate", "[" + join(curve->strings(), ",") + "]");
    for (const Member& cell : line.members()) {
      if (std::ranges::count(headings, cell.key) == 0) headings.push_back(cell.key);
    }
  }
  std::string csv = exchange::csv_line(headings);
  for (const Value& line : lines) {
    std::vector<std::string> cells;
    for (const std::string& heading : headings) {
      const Value& cell = line[heading];
      cells.push_back(cell.is_null() || cell.is_string() ? cell.string_or_empty() : python_repr(cell));
    }
    csv += exchange::csv_line(cells);
  }
  return csv;
}

// A temporary folder that only this user can enter. The destructor removes it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent) : path_(parent + "/.nnictl-" + new_experiment_id()) {
    os::make_directories(parent);
    if (mkdir(path_.c_str(), S_IRWXU) != 0) os::fail("make the folder", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    try {
      os::remove_tree(path_);
    } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): nothing depends on it
    }
  }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// Whoever has NNI's experiments has Python, and its standard library reads and writes the format.
void run_zipfile(const std::vector<std::string>& words) {
  constexpr Millis kPatience = 24 * 3'600'000;
  os::Program program{.argv = {"python3", "-I", "-m", "zipfile"}};
  program.argv.insert(program.argv.end(), words.begin(), words.end());
  const os::ProgramResult done = os::run_program(program, kPatience);
  if (done.succeeded()) return;
  const std::string_view errors = trim(done.errors);
  throw InputError(
      printable(fmt::format("cannot use the archive {}: {}", words[1], errors.substr(errors.rfind('\n') + 1))));
}

}  // namespace

int export_results(const Arguments& arguments) {
  const auto type = arguments.text("type");
  const auto file = arguments.text("filename");
  if ((type != "json" && type != "csv") || !file) arguments.refuse("give --type json or csv, and --filename");
  ExperimentViews views(select_experiment(arguments).state_dir);
  const Value rows = server::nni::exported(views, arguments.has("intermediate"));
  if (type == "csv" && rows.items().empty()) {
    print_note("No trial has succeeded yet, so nothing is written.");
    return kNoResult;
  }
  os::write_file(*file, type == "json" ? to_python_json(rows) : as_csv(rows));
  print_line(fmt::format("Wrote {} to {}.", count_of(std::ssize(rows.items()), "trial"), *file));
  return kDone;
}

int save(const Arguments& arguments) {
  if (arguments.words.size() != 1) arguments.refuse("give the experiment's id");
  const Registered experiment = select_experiment(arguments);
  experiment.require_stopped();
  const std::string folder = expand_path(arguments.text("path").value_or("."));
  const ScratchFolder scratch(os::parent_path(experiment.state_dir));
  const StateFolderLock lock = lock_state_folder(experiment.state_dir, Holder::Role::kCommand);
  std::vector<std::string> words = {"-c", scratch / "archive.zip", scratch / "experiment"};
  os::copy_tree(experiment.state_dir, words.back());
  if (arguments.has("saveCodeDir")) {
    const Configuration stored = ExperimentViews(experiment.state_dir).experiment().configuration();
    os::copy_tree(
        os::real_path(os::absolute_path(stored.spec.workdir.empty() ? "." : stored.spec.workdir, stored.folder)),
        words.emplace_back(scratch / "code"));
  }
  run_zipfile(words);
  const std::string archive = fmt::format("{}/nni_experiment_{}.zip", folder, experiment.id);
  os::make_directories(folder);
  unlink(archive.c_str());
  if (os::exists(experiment.former_config_path())) make_private_file(archive);
  const os::File source = os::File::open_to_read(words[1]);
  const os::File target = os::File::open_to_replace(archive);
  std::array<char, 65536> buffer;
  while (const std::size_t count = source.read(buffer)) target.write({buffer.data(), count});
  print_line("Saved the experiment to " + archive);
  return kDone;
}

int load(const Arguments& arguments) {
  if (!arguments.has("path") || !arguments.has("codeDir") || !arguments.words.empty())
    arguments.refuse("give --path and --codeDir");
  const std::string code = expand_path(arguments.text("codeDir").value_or(""));
  if (!os::is_directory(code)) throw InputError(printable("there is no folder " + code));
  if (arguments.has("searchSpacePath"))
    print_warning("--searchSpacePath has no effect: the space is stored with the experiment");
  const std::string parent =
      arguments.has("logDir") ? expand_path(arguments.text("logDir").value_or("")) : home_folder();
  const ScratchFolder scratch(parent);
  run_zipfile({"-e", expand_path(arguments.text("path").value_or("")), scratch / "."});
  const std::string unpacked = scratch / "experiment";
  const bool is_ours = is_state_folder(unpacked);
  if (!is_ours && !os::is_file(unpacked + "/db/nni.sqlite")) throw InputError("this archive holds no experiment");
  const std::string id = is_ours ? server::nni::experiment_id_of(ExperimentViews(unpacked))
                                 : ForeignDatabase::open(unpacked, std::nullopt)->profile()["id"].as_string();
  if (id.empty() || !std::ranges::all_of(id, [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
      }))
    throw InputError("this archive's experiment has no valid id");
  const Registered experiment{id, parent + "/" + id};
  if (find_experiment(id) || os::link_info(experiment.state_dir))
    throw InputError(fmt::format("there is an experiment {} already", id));
  for (const std::string& name :
       os::is_directory(scratch / "code") ? os::list_directory(scratch / "code") : std::vector<std::string>()) {
    if (const std::string target = fmt::format("{}/{}", code, name); os::link_info(target)) {
      print_warning(target + " exists, and is left as it is");
    } else {
      os::copy_tree(scratch / ("code/" + name), target);
    }
  }
  if (const std::string config = Registered{id, unpacked}.former_config_path(); os::exists(config))
    make_private_file(config);
  os::rename_path(unpacked, experiment.state_dir);
  if (is_ours) add_to_registry(experiment);
  (is_ours ? experiment : take_over(experiment.state_dir, std::nullopt)).note("code_dir", code);
  print(fmt::format("Loaded experiment {0}. `nnictl view {0}` shows it, and `nnictl resume {0}` continues it.\n", id));
  return kDone;
}

}  // namespace trimtab::nnictl
