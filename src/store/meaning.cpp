#include "store/meaning.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "core/error.h"
#include "os/file.h"
#include "store/ignore_rules.h"
#include "store/named_files.h"
#include "store/snapshot.h"

namespace trimtab {
namespace {

using os::is_within;

// A list of "HASH PATH", with an x after the hash of a file that can be run where that counts.
Value listing_of(const std::vector<SourceFile>& files) {
  Value listing = Value::list();
  for (const SourceFile& file : files)
    listing.push(file.sha256 + (file.executable ? "x " : " ") + valid_utf8(file.path));
  return listing;
}

// Hashes the files of one sweep, and copies its code where that is needed.
class MeaningBuilder {
 public:
  MeaningBuilder(const Spec& spec, const std::string& folder, const std::string& config_file,
                 const std::string& state_dir)
      : spec_(spec),
        folder_(folder),
        state_dir_(os::absolute_path(state_dir)),
        own_files_{state_dir_},
        hashes_(state_dir + "/file-hashes") {
    if (!config_file.empty()) own_files_.push_back(config_file);
  }

  Meaning take(bool is_shipped) {
    Meaning meaning;
    Value& inputs = meaning.ingredients.set("inputs", Value::map());
    for (const Input& input : spec_.inputs) inputs.set(input.name, describe(input));
    if (spec_.code.empty()) {
      add_named_files(meaning.ingredients);
      // A move to other hosts does not change what results mean.
      if (is_shipped && !spec_.workdir_shared) meaning.working_dir_in_state = snapshot_of_folder();
    } else {
      CodeSelection selection = select_code(spec_, folder_);
      selection.left_out = not_code();
      std::ranges::copy(shared_paths(spec_, folder_), std::back_inserter(selection.left_out));
      const std::vector<SourceFile> files = list_code(selection, hashes_);
      meaning.ingredients.set("code", listing_of(files));
      meaning.working_dir_in_state = "code/" + os::file_name(make_snapshot(files, state_dir_));
    }
    hashes_.save();
    return meaning;
  }

 private:
  [[nodiscard]] std::string absolute(const std::string& path) const { return os::absolute_path(path, folder_); }
  [[nodiscard]] std::string working_dir() const { return spec_.workdir.empty() ? folder_ : absolute(spec_.workdir); }

  Value describe(const Input& input) {
    constexpr std::size_t kMostListed = 1000;
    if (input.path.empty()) return Value::map({{"value", input.literal}});
    const std::string path = absolute(input.path);
    // A shared input may exist only on the other hosts.
    if (input.shared && leaves_this_machine(spec_) && !os::exists(path)) return Value::map({{"value", input.path}});
    if (!os::exists(path)) {
      throw InputError(printable(fmt::format("input '{}' is missing: there is nothing at '{}'", input.name, path)));
    }
    std::vector<SourceFile> files = list_data(path, own_files_, hashes_);
    if (!os::is_directory(path)) return Value::map({{"name", files.at(0).path}, {"sha256", files.at(0).sha256}});
    for (SourceFile& file : files) file.executable = false;
    return Value::map({{"name", os::file_name(path)},
                       {"sha256", hash_listing(files)},
                       {"files", files.size() <= kMostListed ? listing_of(files) : Value()}});
  }

  // The paths that are hashed as inputs, or are no part of the program.
  [[nodiscard]] std::vector<std::string> not_code() const {
    std::vector<std::string> paths = own_files_;
    for (const Input& input : spec_.inputs) {
      if (!input.path.empty()) paths.push_back(absolute(input.path));
    }
    return paths;
  }

  // Copies the project, and returns the copy's path in the state folder. Empty if the project holds only the config.
  std::string snapshot_of_folder() {
    const CodeSelection selection{.root = working_dir(),
                                  .paths = {"."},
                                  .config_folder = folder_,
                                  .left_out = not_code(),
                                  .may_be_empty = true,
                                  .ignore_file = spec_.ignore_file};
    const std::vector<SourceFile> files = list_code(selection, hashes_);
    return files.empty() ? "" : "code/" + os::file_name(make_snapshot(files, state_dir_));
  }

  // A file that is named by its absolute path may lie anywhere, and is reached without a working folder. One that was
  // absent at an earlier call is taken for trials' output.
  void add_named_files(Value& ingredients) {
    std::vector<std::string> others = not_code();
    if (!spec_.template_path.empty()) others.push_back(absolute(spec_.template_path));
    const std::string record = state_dir_ + "/absent-files";
    const std::vector<std::string> recorded = split(os::try_read_file(record).value_or(""), '\n');
    std::set<std::string> once_absent(recorded.begin(), recorded.end());
    const std::size_t known = once_absent.size();
    std::ranges::copy(shared_paths(spec_, folder_), std::back_inserter(others));
    std::vector<SourceFile> absolute_files;
    std::vector<SourceFile> sources;
    for (const std::string& named : paths_named_by(spec_)) {
      const std::string path = os::absolute_path(named, working_dir());
      const std::string label = path.starts_with(folder_ + "/") ? path.substr(folder_.size() + 1) : named;
      const auto info = os::file_info(path);
      const bool is_absolute = named.starts_with('/');
      if (!info && is_absolute && !looks_like_source(path)) once_absent.insert(label);
      if (!info || info->kind != os::FileInfo::Kind::kFile) continue;
      const bool is_program = looks_like_source(path) || (info->permissions & S_IXUSR) != 0;
      if (!is_program && (!is_absolute || once_absent.contains(label))) continue;
      if (std::ranges::any_of(others, [&path](const std::string& other) { return is_within(path, other); })) continue;
      if (is_environment_folder(os::parent_path(os::parent_path(path)))) continue;
      (is_absolute ? absolute_files : sources).push_back({.path = label, .sha256 = hashes_.hash(path)});
    }
    if (once_absent.size() > known) {
      os::make_directories(state_dir_);
      os::write_file(record, join(std::vector(once_absent.begin(), once_absent.end()), "\n"));
    }
    ingredients.set("files", listing_of(absolute_files));
    ingredients.set("sources", listing_of(sources));
  }

  const Spec& spec_;
  std::string folder_;
  std::string state_dir_;
  std::vector<std::string> own_files_;
  HashCache hashes_;
};

}  // namespace

CodeSelection select_code(const Spec& spec, const std::string& folder) {
  const auto absolute = [&folder](const std::string& path) { return os::absolute_path(path, folder); };
  CodeSelection selection{.root = folder, .paths = spec.code, .config_folder = folder, .ignore_file = spec.ignore_file};
  const std::string only = absolute(spec.code[0]);
  if (spec.code.size() > 1 || !os::is_directory(only)) return selection;
  bool leads_in = false;
  bool starts_inside = false;
  for (const std::string& path : paths_named_by(spec)) {
    if (path.starts_with('/')) continue;
    leads_in = leads_in || (is_within(absolute(path), only) && os::exists(absolute(path)));
    starts_inside = starts_inside || os::is_file(os::absolute_path(path, only));
  }
  if (leads_in && !starts_inside && is_within(only, folder)) return selection;
  selection.root = only;
  selection.paths = {"."};
  return selection;
}

std::vector<std::string> shared_paths(const Spec& spec, const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& path : spec.shared) {
    if (path != ".") paths.push_back(os::absolute_path(path, os::absolute_path(spec.workdir, folder)));
  }
  return paths;
}

Meaning take_meaning(const Spec& spec, const std::string& folder, const std::string& config_file,
                     const std::string& state_dir, bool is_shipped) {
  return MeaningBuilder(spec, folder, config_file, state_dir).take(is_shipped);
}

std::vector<FileRead> named_files_as_reads(const Value& stored, const Value& next, const Spec& spec,
                                           const std::string& folder) {
  const std::string project = os::absolute_path(spec.workdir, folder);
  std::vector<FileRead> reads;
  for (const std::string& entry : stored["files"].strings()) {
    const std::string label = entry.substr(entry.find(' ') + 1);
    const auto is_still_listed = [&label](const std::string& other) {
      return other.substr(other.find(' ') + 1) == label;
    };
    if (std::ranges::any_of(next["files"].strings(), is_still_listed)) continue;
    // A label starts at the config's folder, unless the file lies outside that.
    const std::string beside_config = os::absolute_path(label, folder);
    const auto leads_there = [&](const std::string& named) {
      return os::absolute_path(named, project) == beside_config;
    };
    const std::string path =
        std::ranges::any_of(paths_named_by(spec), leads_there) ? beside_config : os::absolute_path(label, project);
    reads.push_back({os::relative_path(path, project), entry.substr(0, entry.find(' '))});
  }
  return reads;
}

}  // namespace trimtab
