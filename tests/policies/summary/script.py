"""Writes a conversation a line at a time, and folds it."""

import json

import msgspec

from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import Entry
from precompact_policies.strategies import strategy_named
from precompact_policies.summary import Memory, absorb, render

TIERED = strategy_named("tiered")


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def stored(memory):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(memory), type=Memory)


class Script:
    def __init__(self, goal="Help me with my account.", trigger=20_000, memory=None, first=1):
        self.trigger, self.memory, self.entries, self._next = trigger, memory or Memory(), [], first
        self._absorbed = 0
        if goal:
            self.user(goal)

    def add(self, message, agent="main"):
        reading = format_named(DEFAULT_FORMAT).read(message)
        at, self._next = self._next, self._next + 1
        self.entries.append(Entry(at, f"m{at}", agent, DEFAULT_FORMAT, message, reading, reading.tokens()))
        return self.entries[-1]

    def user(self, text):
        return self.add({"role": "user", "content": text})

    def agent(self, text):
        return self.add({"role": "assistant", "content": text})

    def call(self, name, arguments, id="c1", agent="main"):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
        return self.add({"role": "assistant", "content": None, "tool_calls": [call]}, agent)

    def result(self, output, id="c1", agent="main"):
        return self.add({"role": "tool", "tool_call_id": id, "content": as_text(output)}, agent)

    def tool(self, name, arguments, output):
        self.call(name, arguments)
        return self.result(output)

    def busywork(self, steps, start=0):
        for n in range(start, start + steps):
            rows = [{"sku": f"SK-{n}{row}77", "name": f"Part {row}", "price": row + 0.25} for row in range(6)]
            self.tool("list_parts", {"shelf": f"shelf_{n}"}, rows)

    def fold(self, strategy=TIERED):
        absorb(self.memory, self.entries[self._absorbed :], strategy, self.trigger)
        self.memory, self._absorbed = stored(self.memory), len(self.entries)
        return self.memory

    def rendered(self, strategy=TIERED, **options):
        return render(stored(self.fold(strategy)), strategy, self.trigger, **options)

    def text(self, **options):
        return self.rendered(**options).text

    def line_with(self, value, **options):
        [line] = [line for line in self.text(**options).splitlines() if value in line]
        return line


def busy_script():
    script = Script(trigger=80_000)
    for n in range(40):
        script.user(f"Now do part {n}. Keep it short.")
        script.tool("edit", {"path": f"src/part_{n}.py", "new": f"def run_{n}(): call_it()"}, "Done.")
        script.busywork(10, n * 10)
    return script
