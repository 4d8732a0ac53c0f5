#include "views/log_piece.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/layout.h"
#include "core/text.h"
#include "os/file.h"

namespace trimtab {
namespace {

std::string bytes_between(const os::File& file, std::int64_t from, std::int64_t to) {
  std::string text(static_cast<std::size_t>(std::max<std::int64_t>(0, to - from)), '\0');
  if (!text.empty()) text.resize(file.read_at(from, text));
  return text;
}

std::string check_before(const os::File& file, std::int64_t offset) {
  constexpr std::int64_t kChecked = 256;
  return std::to_string(
      std::hash<std::string>()(bytes_between(file, std::max<std::int64_t>(0, offset - kChecked), offset)));
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

void drop_unfinished_character(std::string& text) {
  for (std::size_t have = 1; have <= std::min<std::size_t>(3, text.size()); ++have) {
    const char byte = text[text.size() - have];
    if (continues_character(byte)) continue;
    if (std::cmp_greater(std::countl_one(static_cast<unsigned char>(byte)), have)) text.resize(text.size() - have);
    return;
  }
}

// A trial can write into the state folder, and so can put a link where its log should be.
os::File open_log(const std::string& state_dir, AttemptKey key) {
  const std::string path = layout::log_file(state_dir, key);
  const auto info = os::link_info(path);
  if (!info) return {};
  if (info->kind != os::FileInfo::Kind::kFile || !os::is_within(os::real_path(path), os::real_path(state_dir))) {
    throw ForbiddenLog("the log is no plain file within the experiment's folder");
  }
  return os::File::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

}  // namespace

Value read_log_piece(const std::string& state_dir, AttemptKey key, const LogRange& range) {
  const os::File file = open_log(state_dir, key);
  const std::int64_t size = file ? file.size() : 0;
  const bool moved =
      range.offset && range.check && (*range.offset > size || check_before(file, *range.offset) != *range.check);
  std::int64_t offset =
      range.offset && !moved ? std::min(*range.offset, size) : std::max<std::int64_t>(0, size - range.bytes);
  std::string text = bytes_between(file, offset, std::min(size, offset + range.bytes));
  for (int skipped = 0; skipped < 3 && offset > 0 && !text.empty() && continues_character(text.front()); ++skipped) {
    text.erase(0, 1);
    ++offset;
  }
  drop_unfinished_character(text);
  const std::int64_t next = offset + std::ssize(text);
  return Value::map({{"attempt", key.attempt},
                     {"rank", key.rank},
                     {"offset", offset},
                     {"next", next},
                     {"size", size},
                     {"check", check_before(file, next)},
                     {"moved", moved},
                     {"text", valid_utf8(text)}});
}

}  // namespace trimtab
