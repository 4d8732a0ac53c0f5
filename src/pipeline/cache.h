#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/cache_locks.h"
#include "pipeline/entry.h"
#include "store/snapshot.h"

namespace trimtab {

// The store of steps' results, addressed by content. Any number of threads, processes and users may share a cache.
// Whatever is read from it is verified first, and whatever is added appears complete or not at all.
class Cache {
 public:
  enum class Access : std::uint8_t {
    kRead,  // changes nothing, and the folder need not exist
    kUse,   // all that this object looks at or adds is safe from `gc` while the object lives
  };

  // Throws InputError when the folder cannot be used.
  Cache(std::string root, Access access);

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string entries_dir() const;
  [[nodiscard]] std::string trees_dir() const;
  [[nodiscard]] std::string listings_dir() const;
  [[nodiscard]] std::string tree_path(const std::string& digest) const { return trees_dir() + "/" + digest; }
  [[nodiscard]] std::string entry_path(const std::string& fingerprint, const Budget& budget) const;
  [[nodiscard]] CacheLocks open_locks() const;

  // Returns nullopt when there is no such entry, or the entry is damaged.
  [[nodiscard]] std::optional<Entry> find(const std::string& fingerprint, const Budget& budget) const;
  // The undamaged entries whose fingerprint starts with `prefix`.
  [[nodiscard]] std::vector<Entry> entries(std::string_view prefix = "") const;
  // Stores the entry in place of any with the same fingerprint and budget. Returns the entry as `find` would.
  Entry add(const Entry& entry) const;
  // Removes the entries with this fingerprint, whatever their budgets. Their trees stay until `gc`.
  void withdraw(const std::string& fingerprint) const;
  // Marks the entry as used now, so that `gc` removes it last.
  void note_use(const Entry& entry) const;

  // What is wrong with the tree, such as "is missing"; empty if the tree is intact.
  [[nodiscard]] std::string damage(const std::string& digest, HashCache& hashes) const;
  // Moves a sealed folder in, unless an intact tree with its digest is there. Either way the folder is gone afterwards.
  void add_tree(const std::string& folder, const std::vector<SourceFile>& files, HashCache& hashes) const;

  // Listings are kept only to name the files that differ between two runs.
  void add_listing(const std::vector<SourceFile>& files) const;
  [[nodiscard]] std::optional<std::string> listing(const std::string& digest) const;

  // Renames a file or tree to a trash name in the same folder, and returns the new path. Unlike deleting, this is
  // atomic, and works on another user's tree.
  static std::string put_in_trash(const std::string& path);

 private:
  void create() const;
  void pin(std::string_view digest) const;
  void write_shared(const std::string& path, std::string_view text) const;
  void move_in(const std::string& folder, const std::string& target) const;

  std::string root_;
  std::optional<CacheLocks> pins_;
};

// TRIMTAB_CACHE if it is set. Otherwise the pipelines in one .trimtab folder share a cache, and a state folder
// elsewhere has its own.
std::string cache_root_for(const std::string& state_dir);

}  // namespace trimtab
