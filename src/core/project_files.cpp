#include "core/project_files.h"

#include <algorithm>

namespace trimtab {
namespace {

template <typename Items>
auto place_of(Items& items, const std::string& path) {
  return std::ranges::lower_bound(items, path, {}, &Items::value_type::path);
}

template <typename Items>
auto* item_at(Items& items, const std::string& path) {
  const auto place = place_of(items, path);
  return place != items.end() && place->path == path ? &*place : nullptr;
}

bool outranks(const FileRead& read, const FileRead& known) {
  return known.presumed && (!read.presumed || (read.written && !known.written));
}

}  // namespace

FileUse ProjectFiles::without_known_reads(FileUse use) const {
  std::erase_if(use.reads, [this](const FileRead& read) {
    const FileRead* known = item_at(reads, read.path);
    return known != nullptr && !outranks(read, *known) && (read.presumed || *known == read);
  });
  return use;
}

void ProjectFiles::add(const FileUse& use) {
  for (const FileRead& read : use.reads) {
    // A private path is a copy now, and counts by its content.
    if (read.sha256.empty() && item_at(private_paths, read.path) != nullptr) continue;
    FileRead* known = item_at(reads, read.path);
    if (known == nullptr) {
      reads.insert(place_of(reads, read.path), read);
    } else if (outranks(read, *known)) {
      *known = read;
    } else if (!read.presumed && !read.sha256.empty() && !known->sha256.empty() && read.sha256 != known->sha256) {
      known->mixed = is_mixed = true;
    }
  }
  for (const FileChange& change : use.changes) {
    FileRead* known = item_at(reads, change.path);
    if (change.foreign) {
      if (known == nullptr) known = &*reads.insert(place_of(reads, change.path), {.path = change.path});
      known->mixed = is_mixed = true;
    } else if (item_at(private_paths, change.path) == nullptr) {
      private_paths.insert(place_of(private_paths, change.path), change);
      if (known != nullptr && !known->mixed) reads.erase(place_of(reads, change.path));
    }
  }
}

const FileRead* ProjectFiles::read_covering(const std::string& path) const {
  for (std::size_t end = path.size(); end != std::string::npos && end > 0; end = path.rfind('/', end - 1)) {
    const FileRead* read = item_at(reads, path.substr(0, end));
    if (read != nullptr && !read->listed && !read->written) return read;
  }
  return nullptr;
}

}  // namespace trimtab
