#pragma once
#include "config/dialect.h"

namespace trimtab::dialects::wandb {

// The sweep files of Weights & Biases.
extern const config::Dialect kDialect;

}  // namespace trimtab::dialects::wandb
