// The format is TFRecord framing around `Event` messages. The few fields that are used are encoded here, by the
// numbers in TensorBoard's event.proto, summary.proto and plugins/hparams/plugin_data.proto.
#include "exchange/tensorboard.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "core/json.h"
#include "core/runs.h"
#include "os/file.h"

namespace trimtab {
namespace {

template <typename Unsigned>
std::string little_endian(Unsigned number) {
  std::string bytes;
  for (std::size_t index = 0; index < sizeof number; ++index) bytes.push_back(static_cast<char>(number >> (8 * index)));
  return bytes;
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes.push_back(static_cast<char>(number | 0x80U));
  return bytes + static_cast<char>(number);
}

std::string int_field(unsigned field, std::int64_t number) {
  return varint(field << 3U) + varint(static_cast<std::uint64_t>(number));
}
std::string double_field(unsigned field, double number) {
  return varint((field << 3U) | 1U) + little_endian(std::bit_cast<std::uint64_t>(number));
}
std::string bytes_field(unsigned field, const std::string& bytes) {
  return varint((field << 3U) | 2U) + varint(bytes.size()) + bytes;
}
std::string float_field(unsigned field, float number) {
  return varint((field << 3U) | 5U) + little_endian(std::bit_cast<std::uint32_t>(number));
}

// CRC-32C, rotated and offset as TFRecord has it.
std::string masked_checksum(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t index = 0; index < table.size(); ++index) {
      std::uint32_t crc = index;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82f63b78U);
      table[index] = crc;
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) crc = kTable[(crc ^ byte) & 0xffU] ^ (crc >> 8U);
  return little_endian(std::rotr(~crc, 15) + 0xa282ead8U);
}

std::string event_record(Millis time, const std::string& fields) {
  const std::string event = double_field(1, in_seconds(time).as_number()) + fields;
  const std::string length = little_endian(std::uint64_t{event.size()});
  return length + masked_checksum(length) + event + masked_checksum(event);
}

std::string summary_value(const std::string& tag, const std::string& content) {
  return bytes_field(1, bytes_field(1, valid_utf8(tag)) + content);
}

std::string hparams_record(Millis time, const std::string& tag, const std::string& plugin_data) {
  const std::string metadata = bytes_field(1, bytes_field(1, "hparams") + bytes_field(2, plugin_data));
  return event_record(time, bytes_field(5, summary_value("_hparams_/" + tag, bytes_field(9, metadata))));
}

std::string session_start(const Trial& trial, const std::string& name) {
  std::string info;
  const Params params = params_of_run(trial);
  for (const auto& [parameter, value] : params.members()) {
    std::string encoded = bytes_field(3, valid_utf8(to_text(value)));
    if (value.is_number()) encoded = double_field(2, value.as_number());
    if (value.is_bool()) encoded = int_field(4, value.as_bool() ? 1 : 0);
    info += bytes_field(1, bytes_field(1, valid_utf8(parameter)) + bytes_field(2, encoded));
  }
  info += bytes_field(4, name) + double_field(5, in_seconds(trial.created).as_number());
  return hparams_record(trial.created, "session_start_info", bytes_field(3, info));
}

std::string session_end(const Trial& trial) {
  constexpr std::int64_t kSuccess = 1;
  constexpr std::int64_t kFailure = 2;
  const std::string info =
      int_field(1, trial.is_concluded() ? kSuccess : kFailure) + double_field(2, in_seconds(trial.since).as_number());
  return hparams_record(trial.since, "session_end_info", bytes_field(4, info));
}

std::string scalar_records(ExperimentViews& views, const Trial& trial) {
  std::string records;
  views.journal().for_each_event_of(trial.id, {0, views.revision()}, [&](const Event& event) {
    const auto* report = std::get_if<Reported>(&event.body);
    if (report == nullptr || !counts(*report, trial, views.spec())) return;
    std::string summary;
    for (const auto& [name, value] : report->metrics.members()) {
      if (const auto number = metric_number(value))
        summary += summary_value(name, float_field(2, static_cast<float>(*number)));
    }
    if (!summary.empty()) records += event_record(event.time, int_field(2, report->step) + bytes_field(5, summary));
  });
  return records;
}

}  // namespace

void write_tensorboard(ExperimentViews& views, const std::string& folder) {
  os::make_directories(folder);
  for (const Trial& trial : views.experiment().runs()) {
    const std::string name = fmt::format("trial-{}", id_in_names(trial.id));
    const std::string run = fmt::format("{}/{}", folder, name);
    os::make_directories(run);
    os::write_file(run + "/events.out.tfevents.0.trimtab",
                   event_record(trial.created, bytes_field(3, "brain.Event:2")) + session_start(trial, name) +
                       scalar_records(views, trial) + (trial.is_live() ? "" : session_end(trial)));
  }
}

}  // namespace trimtab
