#pragma once
// Parameters are stored flat, one value to a name. Shares, and three settings, give the trial another shape:
//
//   shares  {mix.web: 0.7, mix.code: 0.3}  becomes  {mix: {web: 0.7, code: 0.3}}
//   within  {adam.lr: 0.1, adam.eps: 0}     becomes  {adam: {lr: 0.1, eps: 0}}
//   nest    {layer: conv, layer.size: 3}    becomes  {layer: {_name: conv, size: 3}}
//   spread  {set: {lr: 0.1, opt: sgd}}      becomes  {lr: 0.1, opt: sgd}
//
// A nested choice holds the parameters that are named CHOICE.KEY or CHOICE.OPTION.KEY and depend on it.
#include "core/space.h"

namespace trimtab {

// Convert between the two shapes. Both pass on unchanged the names that the space lacks.
Params params_for_trial(const Space& space, const Params& flat);
Params params_for_storage(const Space& space, const Params& shaped);

// Gathers only shares into their maps, which gives the names that the config's `space` has.
Params with_shares_gathered(const Space& space, const Params& flat);

// Moves only the parameters that have `within` into their maps.
Params with_groups_gathered(const Space& space, const Params& flat);

}  // namespace trimtab
