#include "fuzz/targets.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "agent/protocol/wire.h"
#include "agent/reporting/pattern_reader.h"
#include "agent/reporting/report_quota.h"
#include "config/config_file.h"
#include "config/schemas.h"
#include "core/error.h"
#include "core/json.h"
#include "core/trial.h"
#include "exchange/trial_table.h"
#include "http/message.h"
#include "os/temp_dir.h"
#include "schedule/scheduler.h"
#include "search/searcher.h"
#include "shipping/transfer.h"
#include "store/ignore_rules.h"
#include "store/sha256.h"

namespace trimtab::fuzz {
namespace {

const TempDir& scratch() {
  static const TempDir kFolder;
  return kFolder;
}

// What comes before and after a line that holds only %%.
std::pair<std::string_view, std::string_view> halves_of(std::string_view bytes) {
  constexpr std::string_view kDivider = "\n%%\n";
  const std::size_t at = bytes.find(kDivider);
  if (at == std::string_view::npos) return {bytes, ""};
  return {bytes.substr(0, at + 1), bytes.substr(at + kDivider.size())};
}

void check_message(std::string_view message) {
  for (const std::string& line : split(message, '\n')) require(printable(line) == line, "a message is safe to print");
}

void draw_from(const Space& space) {
  Random random(1);
  const Params params = space.decode(space.sample(random));
  parse_json(to_json(params));
}

// A config of any dialect, and a file called other.json that it may name.
bool read_config(std::string_view bytes) try {
  const std::string path = scratch() / "sweep.yaml";
  os::write_file(path, halves_of(bytes).first);
  os::write_file(scratch() / "other.json", halves_of(bytes).second);
  // Dialects rewrite their files to the real searchers and schedulers.
  Schemas schemas = test_schemas();
  schemas.searchers = searcher_schemas();
  schemas.schedulers = scheduler_schemas();
  const LoadedConfig loaded = load_config(path, schemas, {}, Purpose::kCheck);
  if (const auto* sweep = std::get_if<LoadedSpec>(&loaded)) {
    draw_from(sweep->spec.space);
    for (const std::string& warning : sweep->warnings) check_message(warning);
  }
  convert_config(path, schemas);
  return true;
} catch (const InputError& error) {
  check_message(error.what());
  return false;
}

bool read_imports(std::string_view bytes) try {
  static const Spec kSpec = load_inline({.command = {"train"},
                                         .parameters = {"lr=1e-5..1:log", "n=1..9999", "opt=adam,sgd"},
                                         .objectives = {{.metric = "loss"}}},
                                        test_schemas())
                                .spec;
  const ImportedTrials imported = parse_trials("trials.csv", bytes, kSpec);
  for (const ImportedTrial& trial : imported.trials) parse_json(to_json(Value::list({trial.params, trial.metrics})));
  for (const std::string& warning : imported.warnings) check_message(warning);
  return true;
} catch (const InputError& error) {
  check_message(error.what());
  return false;
}

// As a metrics file and as a trial's output. Whatever the agent takes, the controller must be able to read.
bool read_reports(std::string_view bytes) {
  agent::ReportQuota quota;
  Result result;
  const auto deliver = [&](agent::Finding finding) {
    if (!finding.report) return;
    check_message(quota.trim(finding.report->metrics));
    wire::FromAgent arrived = wire::decode_from_agent(wire::encode(AttemptRecord{.body = std::move(*finding.report)}));
    result.add({.step = 1}, flatten_metrics(std::get<Report>(std::get<AttemptRecord>(arrived).body).metrics));
  };
  for (const std::string& line : split(bytes, '\n')) {
    for (agent::Finding& finding : agent::read_report_line(line)) {
      require(finding.end <= line.size(), "a finding lies within its line");
      deliver(std::move(finding));
    }
  }
  agent::PatternReader patterns({{"step", R"(Epoch (\d+))"}, {"acc", R"(acc=(\S*))"}}, deliver);
  patterns.feed(agent::Stream::kStdout, bytes);
  patterns.finish();
  return !result.metrics.members().empty();
}

template <typename Message>
bool reads_back(Message (*decode)(std::string_view), std::string_view line) {
  Message message;
  try {
    message = decode(line);
  } catch (const FormatError&) {
    return false;
  }
  const std::string written = wire::encode(message);
  require(wire::encode(decode(written)) == written, "a message reads back as it was written");
  return true;
}

bool read_wire(std::string_view bytes) {
  const bool is_to_agent = reads_back(wire::decode_to_agent, bytes);
  return reads_back(wire::decode_from_agent, bytes) || is_to_agent;
}

// An ignore file, and paths to try. Taken means that one of them is ignored.
bool read_ignore_rules(std::string_view bytes) {
  os::write_file(scratch() / ".trimtabignore", halves_of(bytes).first);
  const IgnoreRules rules = IgnoreRules().entering(scratch().path());
  bool ignores_any = false;
  for (const std::string& path : split(halves_of(bytes).second, '\n')) {
    ignores_any = rules.ignores(scratch() / path, path.size() % 2 == 0) || ignores_any;
  }
  return ignores_any;
}

// Mutations of compressed frames would rarely get past zstd, so the input is what a sender puts: on each line a
// number, a text, or after # the text to hash. Input that starts with ! is the stream itself.
void write_stream(std::string_view script, const std::string& path) {
  const os::File file = os::File::open_to_replace(path);
  if (script.starts_with('!')) return file.write(script.substr(1));
  shipping::FrameStream frames(-1, file.fd());
  for (const std::string& line : split(script, '\n')) {
    if (const auto number = parse_integer(line)) {
      frames.put(*number);
    } else if (line.starts_with('#')) {
      Sha256 hash;
      hash.add(line.substr(1));
      frames.put(hash.finish());
    } else {
      frames.put(line);
    }
  }
  frames.flush();
}

bool unpack_snapshot(std::string_view bytes) {
  write_stream(bytes, scratch() / "stream");
  const os::File input = os::File::open_to_read(scratch() / "stream");
  const os::File output = os::File::open("/dev/null", O_WRONLY);
  shipping::FrameStream frames(input.fd(), output.fd());
  shipping::RecentFiles stock;
  const TempDir home;
  bool arrived = false;
  try {
    shipping::receive_tree(frames, home / "code", home / "incoming", stock);
    arrived = true;
  } catch (const shipping::ConnectionLost&) {  // NOLINT(bugprone-empty-catch): both are refusals
  } catch (const shipping::TransferFailed&) {  // NOLINT(bugprone-empty-catch)
  }
  for (const std::string& name : os::list_directory(home.path())) {
    require(name == "code" ? arrived : name == "incoming" && os::list_directory(home / name).empty(),
            "a tree arrives whole, and nowhere else");
  }
  return arrived;
}

bool read_http(std::string_view bytes) try {
  const http::Request request = http::parse_head(bytes.substr(0, bytes.find("\r\n\r\n"))).request;
  const std::string path = http::percent_decoded(request.path);
  require(http::percent_decoded(http::percent_encoded(path)) == path, "escapes can be undone");
  const std::string head = http::format_head({.headers = {{"Location", path}}}, 0, true);
  require(std::ranges::count(head, '\n') == 5, "a request cannot add lines to its response");
  return true;
} catch (const http::Refusal&) {
  return false;
}

}  // namespace

std::span<const Target> targets() {
  static constexpr std::array<Target, 7> kTargets = {{{"config", read_config},
                                                      {"imports", read_imports},
                                                      {"reports", read_reports},
                                                      {"wire", read_wire},
                                                      {"ignore", read_ignore_rules},
                                                      {"snapshot", unpack_snapshot},
                                                      {"http", read_http}}};
  return kTargets;
}

}  // namespace trimtab::fuzz
