#include "shipping/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>

#include "core/text.h"
#include "store/sha256.h"

namespace trimtab::shipping {
namespace {

using Kind = os::FileInfo::Kind;

// Remembers the first failure and skips the steps after it, so that the conversation can still be brought to its end.
class Steps {
 public:
  void attempt(const std::function<void()>& step) {
    try {
      if (!failure_) step();
    } catch (const os::Error& error) {
      failure_.emplace(error.what(), error.disk_full());
    }
  }
  void fail(const std::string& message) {
    if (!failure_) failure_.emplace(message, false);
  }
  [[nodiscard]] bool failed() const { return failure_.has_value(); }
  [[nodiscard]] std::string message() const { return failure_ ? failure_->what() : ""; }

  void send_outcome(FrameStream& stream) const {
    stream.put(message());
    stream.put(failure_ && failure_->disk_full() ? 1 : 0);
    stream.flush();
    throw_if_failed();
  }
  void throw_if_failed() const {
    if (failure_) throw TransferFailed(*failure_);
  }

 private:
  std::optional<TransferFailed> failure_;
};

void await_outcome(FrameStream& stream) {
  const std::string failure = stream.text();
  const bool disk_full = stream.number() != 0;
  if (!failure.empty()) throw TransferFailed(valid_utf8(failure), disk_full);
}

// Reads a part of a file, piece by piece. Returns false if the file ends before `end`. Throws os::Error.
bool read_pieces(const std::string& path, std::int64_t start, std::int64_t end, const auto& on_piece) {
  const os::File file = os::File::open_to_read(path);
  std::string piece;
  for (std::int64_t at = start; at < end; at += std::ssize(piece)) {
    piece.resize(std::min(FrameStream::kPiece, static_cast<std::size_t>(end - at)));
    piece.resize(file.read_at(at, piece));
    if (piece.empty()) return false;
    on_piece(piece);
  }
  return true;
}

// Sends the pieces, an empty one, and then why the file could not be read, if so. It stops at `end`, however the file
// grows.
void put_content(FrameStream& stream, const std::string& path, std::int64_t start, std::int64_t end) {
  Steps steps;
  steps.attempt([&] {
    if (start < end) read_pieces(path, start, end, [&](std::string_view piece) { stream.put(piece); });
  });
  stream.put("");
  stream.put(steps.message());
}

void take_content(FrameStream& stream, Steps& steps, const std::function<void(const std::string&)>& write) {
  for (std::string piece = stream.text(); !piece.empty(); piece = stream.text()) steps.attempt([&] { write(piece); });
  if (const std::string failure = stream.text(); !failure.empty()) steps.fail(failure);
}

void take_file(FrameStream& stream, const Entry& entry, const std::string& path, Steps& steps) {
  os::File file;
  Sha256 hash;
  steps.attempt([&] { file = os::File::open(path, O_WRONLY | O_CREAT | O_EXCL); });
  take_content(stream, steps, [&](const std::string& piece) {
    file.write(piece);
    hash.add(piece);
  });
  if (hash.finish() != entry.content) steps.fail("'" + printable(entry.path) + "' changed after it was listed");
  if (file) fchmod(file.fd(), entry.permissions);
}

std::string within(const std::string& top, const Entry& entry) {
  return entry.path.empty() ? top : top + "/" + entry.path;
}

// Returns whether the entry is still to be sent.
bool lay_out(const Entry& entry, const std::string& path, ContentCache& cache) {
  if (entry.kind == Kind::kFile) return !cache.restore(entry, path);
  const int result = entry.kind == Kind::kLink ? symlink(entry.content.c_str(), path.c_str())
                                               : mkdir(path.c_str(), entry.permissions | S_IRWXU);
  if (result != 0) os::fail("make", path);
  return false;
}

// A new folder in which a tree is built. The destructor deletes it with all that is left in it.
class StagingFolder {
 public:
  explicit StagingFolder(const std::string& parent) : path_(parent + "/stage-XXXXXX") {
    os::make_directories(parent);
    if (mkdtemp(path_.data()) == nullptr) os::fail("make a folder in", parent);
  }
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder() {
    try {
      os::remove_tree(path_);
    } catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): its parent is cleared when the run ends
    }
  }

  [[nodiscard]] std::string tree() const { return path_ + "/new"; }

  void publish(const std::string& target, bool durably) const {
    if (durably) os::sync_tree(tree());
    os::make_directories(os::parent_path(target));
    if (os::link_info(target)) os::rename_path(target, path_ + "/old");
    os::rename_path(tree(), target);
    if (durably) os::sync_path(os::parent_path(target));
  }

 private:
  std::string path_;
};

std::int64_t size_of(const std::string& path) { return os::file_info(path).value_or(os::FileInfo{}).bytes; }

// Empty if the file is shorter.
std::string hash_of_part(const std::string& path, std::int64_t start, std::int64_t end) try {
  Sha256 hash;
  return read_pieces(path, start, end, [&hash](std::string_view piece) { hash.add(piece); }) ? hash.finish() : "";
} catch (const os::Error&) {
  return "";
}

}  // namespace

Shipped send_tree(FrameStream& stream, const Manifest& manifest) {
  put_manifest(stream, manifest);
  std::vector<const Entry*> wanted;
  for (std::int64_t index = stream.number(); index >= 0; index = stream.number()) {
    if (index >= std::ssize(manifest) || manifest[static_cast<std::size_t>(index)].kind != Kind::kFile) {
      throw ConnectionLost("the other side asked for a file that was not listed");
    }
    wanted.push_back(&manifest[static_cast<std::size_t>(index)]);
  }
  Shipped shipped{.files = std::ssize(wanted)};
  for (const Entry* entry : wanted) {
    put_content(stream, entry->origin, 0, entry->bytes);
    shipped.bytes += entry->bytes;
  }
  await_outcome(stream);
  return shipped;
}

void receive_tree(FrameStream& stream, const std::string& target, const std::string& staging, ContentCache& cache) {
  const Manifest manifest = take_manifest(stream);
  if (manifest.empty()) throw TransferFailed("the other side could not list it", false);
  Steps steps;
  std::optional<StagingFolder> stage;
  std::vector<const Entry*> wanted;
  steps.attempt([&] {
    const std::string top = stage.emplace(staging).tree();
    for (const Entry& entry : manifest) {
      if (lay_out(entry, within(top, entry), cache)) wanted.push_back(&entry);
    }
  });
  if (steps.failed()) wanted.clear();
  for (const Entry* entry : wanted) stream.put(entry - manifest.data());
  stream.put(-1);
  for (const Entry* entry : wanted) take_file(stream, *entry, within(stage ? stage->tree() : "", *entry), steps);

  // A trial's parameters are in the journal, so a folder with nothing else is not worth a wait for the disk.
  const bool is_trivial =
      manifest.size() == 2 && manifest.back().path == "params.json" && target.find("/trials/") != std::string::npos;
  steps.attempt([&] {
    if (stage) stage->publish(target, !is_trivial);
    for (const Entry& entry : manifest) {
      if (entry.kind == Kind::kFile) cache.remember(entry, within(target, entry));
    }
  });
  steps.send_outcome(stream);
}

void send_log(FrameStream& stream, const std::string& path) {
  const std::int64_t compared_from = stream.number();
  const std::int64_t copied = stream.number();
  const std::string hash = stream.text();
  const std::int64_t start = copied > 0 && hash_of_part(path, compared_from, copied) == hash ? copied : 0;
  const std::int64_t size = size_of(path);
  // Where there is no log, the copy stays.
  stream.put(size == 0 ? copied : start);
  put_content(stream, path, start, size);
}

void receive_log(FrameStream& stream, const std::string& path, bool final) {
  constexpr std::int64_t kComparedBytes = 4096;
  const std::int64_t copied = size_of(path);
  const std::int64_t compared_from = final ? 0 : std::max<std::int64_t>(0, copied - kComparedBytes);
  stream.put(compared_from);
  stream.put(copied);
  stream.put(copied > 0 ? hash_of_part(path, compared_from, copied) : "");

  std::int64_t end = std::clamp<std::int64_t>(stream.number(), 0, copied);
  Steps steps;
  os::File file;
  take_content(stream, steps, [&](const std::string& piece) {
    if (!file) {
      os::make_directories(os::parent_path(path));
      file = os::File::open(path, O_WRONLY | O_CREAT);
    }
    file.write_at(end, piece);
    end += std::ssize(piece);
  });
  steps.attempt([&] {
    if (file) file.truncate(end);
  });
  steps.throw_if_failed();
}

}  // namespace trimtab::shipping
