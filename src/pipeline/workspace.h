#pragma once
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "config/pipeline.h"
#include "pipeline/cache.h"

namespace trimtab {

// The files of a step's code or of one input, and the digest of them all.
struct Listing {
  std::vector<SourceFile> files;
  std::string digest;
  bool is_folder = true;
};
using SharedListing = std::shared_ptr<const Listing>;

// A pipeline with its folders, and what is known of the files in them. Whatever several steps share is read once,
// until `forget_files`. Thread-safe.
class Workspace {
 public:
  // `loaded` is borrowed, and `state_dir` is absolute.
  Workspace(const LoadedPipeline& loaded, std::string state_dir, Cache::Access access);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { stop_reading_ahead(); }

  [[nodiscard]] const LoadedPipeline& loaded() const { return *loaded_; }
  [[nodiscard]] const Pipeline& pipeline() const { return loaded_->pipeline; }
  [[nodiscard]] const std::string& state_dir() const { return state_dir_; }
  [[nodiscard]] const Cache& cache() const { return cache_; }
  [[nodiscard]] HashCache& hashes() { return hashes_; }
  // What is wrong with a tree in the cache; empty if it is intact.
  [[nodiscard]] std::string damage(const std::string& digest) { return cache_.damage(digest, hashes_); }

  // These four throw InputError, as list_code and list_data do, or for a command that fails.
  SharedListing code_of(const Step& step);
  SharedListing data_at(const std::string& path);
  // Like `data_at`, but reads the path again.
  SharedListing read_data(const std::string& path);
  // What the program prints, run in the config's folder.
  std::string output_of(const std::vector<std::string>& argv, const std::vector<NamedText>& env);

  // Reads these steps' files on other cores, until `forget_files`. An error is thrown only when its step reads.
  void read_ahead(const std::vector<std::size_t>& steps);

  // The cache's entries as they were at the first call. They are used for explanations, never for decisions.
  const std::vector<Entry>& earlier_runs();

  // Drops what has been read. Call it after a wait or a step's run, when files may have changed.
  void forget_files();
  // Stores the files' hashes, and which files are logs. A state folder that cannot be written costs only time.
  void save_hashes();

 private:
  struct Memo;
  void stop_reading_ahead() { next_to_read_ = SIZE_MAX / 2; }
  std::shared_ptr<Memo> memoize(const std::string& key, const std::function<void(Memo&)>& compute);

  const LoadedPipeline* loaded_;
  std::string state_dir_;
  Cache cache_;
  HashCache hashes_;
  std::vector<std::string> own_files_;  // never part of a step's code or inputs
  std::set<std::string> logs_;          // files that this or an earlier command printed into, relative to the config
  bool has_new_log_ = false;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Memo>> memos_;
  std::once_flag has_earlier_runs_;
  std::vector<Entry> earlier_runs_;
  std::atomic<std::size_t> next_to_read_ = 0;
  std::vector<std::jthread> readers_;
};

// Where a pipeline's state folder keeps the hashes of files.
std::string hashes_file(const std::string& state_dir);

}  // namespace trimtab
