#include "core/config_keys.h"

#include <gtest/gtest.h>

#include <set>

#include "config/sweeps.h"
#include "core/ingredients.h"

namespace trimtab {
namespace {

TEST(ConfigKeys, AKeyThatAStoredSpecLacksGetsItsDefault) {
  Value stored = to_value(Sweeps().load("limits: {grace: 1, retries: 2}").spec);
  stored.find("limits")->erase("grace");
  stored.erase("strict_shell");
  const Spec spec = spec_from_value(stored);
  EXPECT_EQ(spec.limits.grace, Limits().grace);
  EXPECT_EQ(spec.limits.retries, 2);
  EXPECT_FALSE(spec.strict_shell) << "an experiment from before this key goes on as it began";
}

// An ingredient is named without its section, and what is set enters pipelines' fingerprints.
TEST(ConfigKeys, IngredientsHaveDistinctNamesAndKeepFingerprints) {
  std::set<std::string> names;
  for (const ConfigKey* key : sweep_keys_with(ConfigKey::kAffectsResults))
    EXPECT_TRUE(names.insert(key->name).second) << key->path;
  Value ingredients = declared_ingredients(Sweeps().load("").spec);
  std::erase_if(ingredients.as_map(), [](const Member& one) { return one.value.is_null(); });
  EXPECT_EQ(to_json(ingredients),
            R"({"command":"train","env":{},"setup":[],"patterns":{},)"
            R"("objective":[{"metric":"loss","goal":"minimize","take":"last"}],"params_format":"--{name} {value}"})");
}

}  // namespace
}  // namespace trimtab
