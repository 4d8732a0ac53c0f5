#include "executors/slurm/clusters.h"

#include <memory>

#include "os/file.h"

namespace trimtab::slurm {
namespace {

constexpr const char* kClusterNote = "/job.cluster";

}  // namespace

void note_cluster(const HostRequest& request, const std::string& cluster) try {
  os::write_file_atomically(os::parent_path(request.output_file) + kClusterNote, cluster);
} catch (const os::Error&) {  // NOLINT(bugprone-empty-catch): the clusters that the options name are asked in any case
}

std::string noted_cluster(const HostRequest& request) {
  return os::try_read_file(os::parent_path(request.output_file) + kClusterNote).value_or("");
}

std::set<std::string> noted_clusters(const std::string& state_dir) {
  const std::string homes = state_dir + "/hosts/";
  std::set<std::string> clusters;
  if (!os::is_directory(homes)) return clusters;
  for (const std::string& host : os::list_directory(homes)) {
    if (const auto cluster = os::try_read_file(homes + host + kClusterNote)) clusters.insert(*cluster);
  }
  return clusters;
}

void call_each(ClientCalls& calls, std::map<std::string, os::Subprocess::Task> tasks,
               const std::function<void(const Answers&)>& done) {
  if (tasks.empty()) return done({});
  const auto answers = std::make_shared<Answers>();
  for (auto& entry : tasks) {
    entry.second.on_end = [answers, cluster = entry.first, count = tasks.size(), done](const os::ProgramResult& call) {
      answers->emplace(cluster, call);
      if (answers->size() == count) done(*answers);
    };
    calls.run(std::move(entry.second));
  }
}

}  // namespace trimtab::slurm
