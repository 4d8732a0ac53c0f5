#pragma once
#include <string>
#include <string_view>

namespace trimtab::agent {

// The name that a pattern spells before its group, such as `loss` in `loss=(\S+)`. It must not be found within a longer
// one, such as val_loss, loss_scale or acc5, unless the pattern itself allows for more on that side.
class PatternName {
 public:
  // With `counts`, digits right after the name are its value, as in Epoch3.
  PatternName(std::string_view pattern, bool counts);

  // The line, with the name blotted out wherever it is part of a longer one. Nothing moves.
  [[nodiscard]] std::string hide_longer_names(std::string line) const;

 private:
  [[nodiscard]] bool continues_after(std::string_view rest) const;

  std::string name_;  // in lower case; empty if the pattern has none that is certain
  bool is_open_left_ = false;
  bool is_open_right_ = false;
  bool counts_;
};

bool is_word_part(char character);
// Whether a name goes on to the left of `start`, as in val_loss, val/loss and top1acc, but not in 0.5loss or ...loss.
bool continues_a_name(std::string_view line, std::size_t start);

}  // namespace trimtab::agent
