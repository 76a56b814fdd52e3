"""One tree of an XGBoost model, as its JSON format holds it."""

import math
lazy from collections.abc import Iterator

lazy from tunereg._json import JsonObject

# Allows for XGBoost's float32 arithmetic.
_RELATIVE_TOLERANCE = 1e-3


class Tree:
    """A tree with scalar leaves, and the settings with which it is presumed to be trained."""

    def __init__(self, arrays: JsonObject, settings: JsonObject) -> None:
        self._arrays = arrays
        self._eta = float(settings["eta"])
        self._reg_lambda = float(settings["reg_lambda"])
        self._max_delta_step = float(settings["max_delta_step"])

    def list_leaf_values(self) -> list[float]:
        """Return the values of the leaves, which include the factor eta."""
        values = self._arrays["split_conditions"]
        return [values[node] for node, _ in self._walk_nodes() if not self._get_children(node)]

    def matches_settings(self) -> bool:
        """Report whether eta and reg_lambda reproduce the gain recorded for a split into leaves.

        XGBoost keeps only the last settings, so this is the only trace of a schedule.
        """
        matches = [
            self._matches_gain(node)
            for node, bounds in self._walk_nodes()
            if self._is_checkable(node, bounds)
        ]
        return not matches or any(matches)

    def _walk_nodes(self) -> Iterator[tuple[int, tuple[float, ...]]]:
        """Yield each node that was not pruned, with the bounds that may have clipped its weight."""
        step = self._max_delta_step
        stack: list[tuple[int, tuple[float, ...]]] = [(0, (-step, step) if step else ())]
        while stack:
            node, bounds = stack.pop()
            yield node, bounds
            if children := self._get_children(node):
                # A monotone constraint bounds both subtrees by the mean of their weights.
                midpoint = sum(map(self._get_weight, children)) / 2
                stack += [(child, (*bounds, midpoint)) for child in children]

    def _is_checkable(self, node: int, bounds: tuple[float, ...]) -> bool:
        children = self._get_children(node)
        if not children or any(map(self._get_children, children)):
            return False
        weights = [self._get_weight(member) for member in (node, *children)]
        return not any(_is_close(weight, bound) for weight in weights for bound in bounds)

    def _matches_gain(self, node: int) -> bool:
        expected = self._compute_score(node) + self._arrays["loss_changes"][node]
        return _is_close(sum(map(self._compute_score, self._get_children(node))), expected)

    def _compute_score(self, node: int) -> float:
        hessian: float = self._arrays["sum_hessian"][node]
        return self._get_weight(node) ** 2 * (hessian + self._reg_lambda)

    def _get_weight(self, node: int) -> float:
        if self._get_children(node):
            return float(self._arrays["base_weights"][node])
        return float(self._arrays["split_conditions"][node]) / self._eta

    def _get_children(self, node: int) -> tuple[int, ...]:
        left = self._arrays["left_children"][node]
        return () if left == -1 else (left, self._arrays["right_children"][node])


def _is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE)
