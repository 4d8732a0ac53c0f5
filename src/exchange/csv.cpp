#include "exchange/csv.h"

#include <algorithm>

#include "core/text.h"

namespace trimtab::exchange {
namespace {

// Whether a spreadsheet would run the text. Leading apostrophes are skipped, so that a text with its own keeps it.
bool needs_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \n");
  return first != std::string_view::npos && text.find_first_of("=+-@\t\r", first) == first && !parse_number(text);
}

class CsvParser {
 public:
  CsvParser(std::string_view text, char delimiter) : text_(text), ends_{delimiter, '\n', '\r'} {}

  std::optional<std::size_t> parse(const std::function<void(const CsvRecord&)>& visit) {
    CsvRecord record;
    while (at_ < text_.size()) {
      record.clear();
      record.push_back(cell());
      while (at_ < text_.size() && text_[at_] == ends_[0]) {
        ++at_;
        record.push_back(cell());
      }
      ++at_;
      if (std::ranges::any_of(record, [](const CsvCell& one) { return !one.text.empty(); })) visit(record);
    }
    return unclosed_quote_;
  }

 private:
  CsvCell cell() {
    at_ = std::min(text_.find_first_not_of(' ', at_), text_.size());
    CsvCell read{.offset = at_};
    if (text_.substr(at_).starts_with('"')) read.text = quoted();
    const std::size_t end = std::min(text_.find_first_of(ends_, at_), text_.size());
    read.text += trim(text_.substr(at_, end - at_));
    at_ = end;
    return read;
  }

  std::string quoted() {
    const std::size_t opening = at_;
    std::string content;
    while (true) {
      const std::size_t quote = text_.find('"', ++at_);
      if (quote == std::string_view::npos) {
        unclosed_quote_ = opening;
        at_ = text_.size();
        return content;
      }
      content += text_.substr(at_, quote - at_);
      at_ = quote + 1;
      if (!text_.substr(at_).starts_with('"')) return content;
      content.push_back('"');
    }
  }

  std::string_view text_;
  std::string ends_;  // the characters that end a cell; the delimiter comes first
  std::size_t at_ = 0;
  std::optional<std::size_t> unclosed_quote_;
};

}  // namespace

std::optional<std::size_t> for_each_csv_record(std::string_view text, char delimiter,
                                               const std::function<void(const CsvRecord&)>& visit) {
  return CsvParser(text, delimiter).parse(visit);
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    const std::string guarded = needs_guard(cell) ? "'" + cell : cell;
    const bool needs_quotes = guarded.find_first_of(",;\t\"\r\n") != std::string::npos || trim(guarded) != guarded;
    written.push_back(needs_quotes ? '"' + join(split(guarded, '"'), "\"\"") + '"' : guarded);
  }
  return join(written, ",") + "\n";
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace trimtab::exchange
