"""The recipes of docs/recipes.md that need PyTorch or a boosting library."""

import pytest
from harness import Project
from recipes import NEED_LARGE_LIBRARIES, check_recipe


@pytest.mark.parametrize("name", NEED_LARGE_LIBRARIES)
def test_the_best_value_is_that_of_a_run_by_hand(project: Project, name: str) -> None:
    check_recipe(project, name)
