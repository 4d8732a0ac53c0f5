#include "dialects/dialects.h"

#include <array>

#include "dialects/azureml/azureml.h"
#include "dialects/ludwig/ludwig.h"
#include "dialects/nni/nni.h"
#include "dialects/wandb/wandb.h"

namespace trimtab {

config::Dialects all_dialects() {
  static constexpr std::array kAll = {&dialects::ludwig::kDialect, &dialects::wandb::kDialect, &dialects::nni::kDialect,
                                      &dialects::azureml::kDialect};
  return kAll;
}

}  // namespace trimtab
