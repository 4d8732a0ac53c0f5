#include "pipeline/workspace.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "os/capacity.h"
#include "os/process.h"
#include "store/meaning.h"

namespace trimtab {
namespace {

SharedListing shared_listing(std::vector<SourceFile> files, bool is_folder) {
  std::string digest = hash_listing(files);
  return std::make_shared<const Listing>(Listing{std::move(files), std::move(digest), is_folder});
}

void add_input_paths(const Step& step, const std::string& folder, std::vector<std::string>& paths) {
  for (const Input& input : step.spec.inputs) {
    if (!input.path.empty()) paths.push_back(os::absolute_path(input.path, folder));
  }
}

std::vector<std::string> files_printed_into() {
  std::vector<std::string> files;
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    try {
      if (os::is_file(stream)) files.push_back(os::real_path(stream));
    } catch (const os::Error&) {
      continue;  // it has been deleted, and so lies in no folder
    }
  }
  return files;
}

std::string logs_file(const std::string& state_dir) { return state_dir + "/own-logs"; }

}  // namespace

struct Workspace::Memo {
  std::mutex mutex;
  bool is_known = false;
  SharedListing listing;
  std::string text;
};

Workspace::Workspace(const LoadedPipeline& loaded, std::string state_dir, Cache::Access access)
    : loaded_(&loaded),
      state_dir_(std::move(state_dir)),
      cache_(cache_root_for(state_dir_), access),
      hashes_(hashes_file(state_dir_)),
      own_files_{state_dir_, cache_.root()} {
  // In `trimtab run > run.log` the log would otherwise be code, which changes with every line.
  const std::string home = os::real_path(loaded.folder) + "/";
  for (const std::string& log : split(os::try_read_file(logs_file(state_dir_)).value_or(""), '\0')) {
    if (os::is_file(home + log)) logs_.insert(log);
  }
  for (const std::string& log : files_printed_into()) {
    own_files_.push_back(log);
    if (log.starts_with(home) && logs_.insert(log.substr(home.size())).second) has_new_log_ = true;
  }
}

std::shared_ptr<Workspace::Memo> Workspace::memoize(const std::string& key, const std::function<void(Memo&)>& compute) {
  std::shared_ptr<Memo> memo;
  {
    const std::scoped_lock lock(mutex_);
    auto& slot = memos_[key];
    if (!slot) slot = std::make_shared<Memo>();
    memo = slot;
  }
  const std::scoped_lock lock(memo->mutex);
  if (!memo->is_known) compute(*memo);
  memo->is_known = true;
  return memo;
}

SharedListing Workspace::code_of(const Step& step) {
  if (step.spec.code.empty()) return shared_listing({}, true);
  CodeSelection selection = select_code(step.spec, loaded_->folder);
  selection.may_be_empty = true;
  selection.left_out = own_files_;
  selection.left_out.push_back(loaded_->file);
  for (const std::string& log : logs_) selection.left_out.push_back(loaded_->folder + "/" + log);
  add_input_paths(step, loaded_->folder, selection.left_out);
  for (const Step& any : pipeline().steps)
    std::ranges::copy(shared_paths(any.spec, loaded_->folder), std::back_inserter(selection.left_out));
  // One step's data is no part of another's code, unless that says so. What --set gives to one is nothing to the
  // others.
  for (const Step& other : pipeline().steps) {
    if (&other != &step && step.names_code) continue;
    for (const std::string& path : other.written_paths)
      selection.left_out.push_back(os::absolute_path(path, loaded_->folder));
  }
  std::ranges::sort(selection.left_out);
  selection.left_out.erase(std::ranges::unique(selection.left_out).begin(), selection.left_out.end());
  const std::string nul(1, '\0');
  const std::string key =
      "code" + nul + selection.root + nul + join(selection.paths, nul) + nul + nul + join(selection.left_out, nul);
  return memoize(key, [&](Memo& memo) { memo.listing = shared_listing(list_code(selection, hashes_), true); })->listing;
}

SharedListing Workspace::data_at(const std::string& path) {
  return memoize("data " + path, [&](Memo& memo) { memo.listing = read_data(path); })->listing;
}

SharedListing Workspace::read_data(const std::string& path) {
  return shared_listing(list_data(path, own_files_, hashes_), os::is_directory(path));
}

std::string Workspace::output_of(const std::vector<std::string>& argv, const std::vector<NamedText>& env) {
  constexpr Millis kPatience = 600'000;
  std::vector<std::string> variables = os::environment();
  std::string key = "output " + join(argv, std::string(1, '\0'));
  for (const NamedText& variable : env) {
    std::erase_if(variables, [&variable](const std::string& one) { return one.starts_with(variable.name + "="); });
    variables.push_back(variable.name + "=" + variable.text);
    key.append(1, '\0').append(variables.back());
  }
  const auto compute = [&](Memo& memo) {
    os::ProgramResult done =
        os::run_program({.argv = argv, .env = variables, .working_dir = loaded_->folder}, kPatience);
    if (done.timed_out) throw InputError("its 'fingerprint' command did not end in " + format_duration(kPatience));
    if (!done.succeeded()) {
      const std::string_view errors = trim(done.errors);
      throw InputError(fmt::format(
          "its 'fingerprint' command failed with {}{}{}",
          done.status.signal != 0 ? os::signal_name(done.status.signal) : "code " + std::to_string(done.status.code),
          errors.empty() ? "" : ": ", valid_utf8(errors.substr(errors.rfind('\n') + 1))));
    }
    memo.text = std::move(done.output);
  };
  return memoize(key, compute)->text;
}

void Workspace::read_ahead(const std::vector<std::size_t>& steps) {
  constexpr std::size_t kMostReaders = 8;
  const auto read = [this, steps] {
    for (std::size_t next = next_to_read_++; next < steps.size(); next = next_to_read_++) {
      const Step& step = pipeline().steps[steps[next]];
      std::vector<std::string> paths;
      add_input_paths(step, loaded_->folder, paths);
      try {
        code_of(step);
        for (const std::string& path : paths) data_at(path);
      } catch (const std::exception&) {
        continue;
      }
    }
  };
  const std::size_t count =
      std::min({static_cast<std::size_t>(os::usable_capacity().cpus), steps.size(), kMostReaders});
  while (count > 1 && readers_.size() < count) readers_.emplace_back(read);
}

const std::vector<Entry>& Workspace::earlier_runs() {
  std::call_once(has_earlier_runs_, [this] { earlier_runs_ = cache_.entries(); });
  return earlier_runs_;
}

void Workspace::forget_files() {
  stop_reading_ahead();
  const std::scoped_lock lock(mutex_);
  memos_.clear();
}

void Workspace::save_hashes() {
  try {
    hashes_.save();
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_new_log_, false)) return;
    os::make_directories(state_dir_);
    os::write_file_atomically(logs_file(state_dir_),
                              join(std::vector(logs_.begin(), logs_.end()), std::string(1, '\0')));
  } catch (const os::Error&) {
    return;
  }
}

std::string hashes_file(const std::string& state_dir) { return state_dir + "/file-hashes"; }

}  // namespace trimtab
