#include "data/csv_records.h"

namespace trimtab::data {

RecordEnds find_record_ends(std::string_view text, char delimiter) {
  RecordEnds ends;
  bool quote_opens = true;  // at the start of a field, and after a closing quote, where a second one is an escape
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' && quote_opens) {
      at = text.find('"', at + 1);
      ends.ends_in_quotes = at == std::string_view::npos;
      if (ends.ends_in_quotes) break;
    } else if (letter == '\n' || letter == '\r') {
      ends.last = at + 1;
      if (ends.first == 0) ends.first = ends.last;
      quote_opens = true;
    } else {
      quote_opens = letter == delimiter;
    }
  }
  return ends;
}

}  // namespace trimtab::data
