"""What `Study` and `tune` take alike."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from numbers import Real

_HIGHER_IS_BETTER = re.compile(
    r"acc|accuracy|rewards?|returns?|scores?|precision|recall|f\d|fbeta|auc|auroc|auprc|aucpr|roc|ap|map|m?iou|dice"
    r"|jaccard|r2|mcc|kappa|bleu|rouge\w*|meteor|ndcg|mrr|psnr|ssim|top\d+|success|wins?|winrate|fitness|profit"
    r"|sharpe|throughput|sensitivity|specificity|pearson|spearman|corr|correlation"
)
_LOWER_IS_BETTER = re.compile(r"loss|err|error|neg|negative|minus|cost|regret|gap|drop")


def goals_by_metric(goal: str | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(goal, Mapping):
        return dict(goal)
    if isinstance(goal, str) or not isinstance(goal, Sequence):
        return {"value": goal}
    return {f"value_{index}": each for index, each in enumerate(goal)}


def is_named_like_a_gain(metric: str) -> bool:
    """True for val_acc, eval/meanReward and F1, but not for reward_loss or neg_accuracy."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", metric).lower()
    words = [form for word in re.findall(r"[a-z0-9]+", spaced) for form in (word, word.rstrip("0123456789"))]
    return any(map(_HIGHER_IS_BETTER.fullmatch, words)) and not any(map(_LOWER_IS_BETTER.fullmatch, words))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def refuse_pairs(space: object) -> None:
    """Other tuners write a range as a tuple of its ends, at times with the name of a distribution after them."""
    for name, definition in space.items() if isinstance(space, Mapping) else ():
        if not isinstance(definition, tuple) or len(definition) < 2 or not all(map(_is_number, definition[:2])):
            continue
        prior = " ".join(map(str, definition[2:]))
        if not re.fullmatch(r"|(log[-_]?)?uniform|log|linear", prior):
            continue
        low, high = sorted(each.item() if hasattr(each, "item") else each for each in definition[:2])
        kind = "int" if isinstance(low, int) and isinstance(high, int) else "float"
        as_range = {"type": kind, "low": low, "high": high, **({"log": True} if "log" in prior else {})}
        raise ValueError(
            f"{name!r} is ambiguous as {definition}: write {as_range} for a range, {list(definition)} for a choice of "
            f"those values, or {[definition]} for that one tuple"
        )
