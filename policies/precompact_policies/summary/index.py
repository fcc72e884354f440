"""Lays out the file trail, and the names and the contents of files, apart from the timeline."""

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, WRITTEN_FILES, Item, Memory
from precompact_policies.summary.text import short_cost

_TRAILS = {CHANGED_FILES: "Files changed:", WRITTEN_FILES: "Files written:", READ_FILES: "Files read:"}
_HEADING = "Names and values that appeared, for exact spelling:"


class Index:
    def __init__(self, memory: Memory) -> None:
        self._steps = memory.steps
        self._files: dict[int, list[Item]] = {}
        self._names: dict[int, dict[str, list[str]]] = {}  # By step and label.
        self._sources: set[str] = set()

    def add(self, item: Item, room: int) -> int | None:
        """What it cost to show the item, or None if `room` is too small."""
        labels = self._names.get(item.step)
        texts = labels.get(item.label) if labels else None
        if texts is None:
            return self._add_file(item, room) if item.step < 0 else self._add_first(item, room)
        if item.text and item.text in texts:
            return 0
        if item.cost > room:
            return None
        texts.append(item.text or item.value)
        return item.cost

    def _add_file(self, item: Item, room: int) -> int | None:
        price = item.cost + (0 if item.step in self._files else short_cost(_TRAILS[item.step]) + 1)
        if price > room:
            return None
        self._files.setdefault(item.step, []).append(item)
        return price

    def _add_first(self, item: Item, room: int) -> int | None:
        """Of its step and label."""
        price = item.cost + (0 if item.step in self._names else self._opening_price(item.step))
        price += short_cost(f"{item.label}:") + 1 if item.label else 0
        if price > room:
            return None
        self._names.setdefault(item.step, {})[item.label] = [item.text or item.value]
        self._sources.add(self._steps[item.step].source)
        return price

    def _opening_price(self, number: int) -> int:
        step = self._steps[number]
        price = short_cost(f"[{step.pointer}]") + 1
        if step.source not in self._sources:
            price += short_cost(f"In {step.source}:") + 2
        return price if self._sources else price + short_cost(_HEADING) + 1

    def trail(self) -> list[str]:
        return [
            " ".join([_TRAILS[trail], *_once_each(files)]) for trail, files in sorted(self._files.items())
        ]

    def lines(self) -> list[str]:
        parts: dict[str, list[str]] = {}
        for number, labels in sorted(self._names.items()):
            step = self._steps[number]
            groups = [
                f"{label}: {' '.join(texts)}" if label else " ".join(texts)
                for label, texts in sorted(labels.items())
            ]
            parts.setdefault(step.source, []).append(f"[{step.pointer}] {'; '.join(groups)}")
        lines = [f"In {source}: {' '.join(texts)}" for source, texts in parts.items()]
        return [_HEADING, *lines] if lines else []


def _once_each(files: list[Item]) -> list[str]:
    """A file that was named with and without its folders shows once: in full, with the newer pointer."""
    namesakes: dict[str, list[Item]] = {}
    for file in sorted(files, key=lambda file: file.clock):
        namesakes.setdefault(file.value.rpartition("/")[2], []).append(file)
    texts = []
    for alike in namesakes.values():
        full = max(alike, key=lambda file: len(file.value))
        if alike[1:] and all(f"/{full.value}".endswith(f"/{file.value}") for file in alike):
            newest = max(alike, key=lambda file: file.clock)
            texts.append(f"{full.text.rpartition(' ')[0]} {newest.text.rpartition(' ')[2]}")
        else:
            texts += (file.text for file in alike)
    return texts
