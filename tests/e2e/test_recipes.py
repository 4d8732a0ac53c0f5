"""The recipes of docs/recipes.md that need only scikit-learn and Hydra."""

import pytest
from harness import Project
from recipes import NEED_LARGE_LIBRARIES, RECIPES, check_recipe


@pytest.mark.parametrize("name", [name for name in RECIPES if name not in NEED_LARGE_LIBRARIES])
def test_the_best_value_is_that_of_a_run_by_hand(project: Project, name: str) -> None:
    check_recipe(project, name)
