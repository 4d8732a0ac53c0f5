#include "shipping/remote_home.h"

#include "core/layout.h"
#include "core/text.h"

namespace trimtab::shipping {
namespace {

// Throws TransferFailed.
Manifest list_to_send(const std::string& path, RecentFiles& recent) try {
  Manifest manifest = manifest_of(path);
  if (manifest.empty()) throw TransferFailed(printable(path) + " is no file or folder", false);
  for (const Entry& entry : manifest) recent.remember(entry, entry.origin);
  return manifest;
} catch (const os::Error& error) {
  throw TransferFailed(error.what(), false);
}

class HomeServer {
 public:
  HomeServer(int input, int output, std::string home, const std::string& root)
      : stream_(input, output), home_(std::move(home)), code_(root, false), inputs_(root, true) {}

  void run() {
    while (stream_.has_more()) {
      const std::string verb = stream_.text();
      const std::string path = os::absolute_path(stream_.text(), home_);
      if (!path.starts_with(home_ + "/")) throw ConnectionLost("asked for a path outside the home");
      try {
        serve(verb, path);
      } catch (const TransferFailed&) {  // NOLINT(bugprone-empty-catch): the other side knows
      } catch (const os::Error&) {       // NOLINT(bugprone-empty-catch): what was not removed goes with the home
      }
    }
  }

 private:
  void serve(const std::string& verb, const std::string& path) {
    if (verb == "take") return take(path);
    if (verb == "give") return give(path);
    if (verb == "log") return send_log(stream_, path);
    if (verb == "remove") return os::remove_tree(path);
    throw ConnectionLost("unknown request '" + printable(verb) + "'");
  }

  void take(const std::string& path) {
    const auto kind = static_cast<TreeKind>(stream_.number());
    const bool is_wanted = kind == TreeKind::kTrialFolder || !os::exists(path);
    stream_.put(is_wanted ? 1 : 0);
    if (!is_wanted) return;
    ContentCache& cache = kind == TreeKind::kCode ? code_ : inputs_;
    receive_tree(stream_, path, staging_dir(home_), kind <= TreeKind::kInput ? cache : recent_);
  }

  void give(const std::string& path) {
    Manifest manifest;
    std::string failure;
    try {
      if (os::exists(path)) manifest = list_to_send(path, recent_);
    } catch (const TransferFailed& error) {
      failure = error.what();
    }
    stream_.put(failure);
    stream_.put(manifest.empty() ? 0 : 1);
    if (!manifest.empty()) send_tree(stream_, manifest);
  }

  FrameStream stream_;
  std::string home_;
  HostCache code_;
  HostCache inputs_;
  RecentFiles recent_;
};

}  // namespace

Shipped RemoteHome::send(const std::string& path, TreeKind kind, const Manifest* manifest) {
  stream_.put("take");
  stream_.put(path);
  stream_.put(static_cast<std::int64_t>(kind));
  if (stream_.number() == 0) return {};
  if (manifest != nullptr) return send_tree(stream_, *manifest);
  Manifest listed;
  try {
    listed = list_to_send(state_dir_ + "/" + path, recent_);
  } catch (const TransferFailed&) {
    put_manifest(stream_, {});  // an empty manifest calls the transfer off
    throw;
  }
  return send_tree(stream_, listed);
}

bool RemoteHome::fetch(const std::string& path) {
  stream_.put("give");
  stream_.put(path);
  const std::string failure = stream_.text();
  const bool exists = stream_.number() != 0;
  if (!failure.empty()) throw TransferFailed(valid_utf8(failure), false);
  if (exists) receive_tree(stream_, state_dir_ + "/" + path, staging_dir(state_dir_), recent_);
  return exists;
}

void RemoteHome::fetch_log(AttemptKey key, bool final) {
  stream_.put("log");
  stream_.put(layout::log_file(".", key));
  receive_log(stream_, layout::log_file(state_dir_, key), final);
}

void RemoteHome::remove(const std::string& path) {
  stream_.put("remove");
  stream_.put(path);
  stream_.flush();
}

void serve_home(int input, int output, const std::string& home, const std::string& root) {
  prune_cache(root);
  HomeServer(input, output, os::absolute_path(home), root).run();
}

}  // namespace trimtab::shipping
