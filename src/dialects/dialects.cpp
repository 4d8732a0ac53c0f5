#include "dialects/dialects.h"

#include <array>

#include "dialects/azureml/azureml.h"
#include "dialects/nni/nni.h"

namespace trimtab {

config::Dialects all_dialects() {
  static constexpr config::Dialect kNni{"nni", config::is_nni, config::nni_to_native, config::nni_name};
  static constexpr config::Dialect kAzureMl{"azureml", config::is_azureml, config::azureml_to_native};
  static constexpr std::array kAll = {&kNni, &kAzureMl};
  return kAll;
}

}  // namespace trimtab
