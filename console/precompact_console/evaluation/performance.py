"""Plays a scenario through a conversation, as an agent's loop would."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence

from precompact import Budget, Conversation, Precompact
from precompact_console.evaluation.agents import Agent, calling
from precompact_console.evaluation.checks import Turn, parsed_arguments
from precompact_console.evaluation.script import ForcedSwap, HandOff, Phase, Pin, Say, Scenario, Task, Work
from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import Call, Message

_CALLS_PER_TASK = 5
_SPENT = "Error: that has been done already."
_FORMAT = format_named(DEFAULT_FORMAT)


class Performance:
    """`between_turns` runs before each context is taken."""

    def __init__(
        self,
        client: Precompact,
        id: str,
        scenario: Scenario,
        budget: Budget,
        agent: Agent,
        between_turns: Callable[[], None],
        policy: str = "tiered",
    ) -> None:
        self._scenario, self._agent, self._between_turns = scenario, agent, between_turns
        self._tools = scenario.tools()
        first = client.conversation(
            id, budget=budget, policy=policy, tools=self._tools, system=scenario.system
        )
        self.conversations = [first]  # The one in use is last.
        self.steps_done = 0
        self.tasks: list[bool] = []
        self.force_swap = False
        self._uncompacted = self._turns = 0
        self._pinned: list[str] = []
        self._said: list[str] = []
        self._worked: list[Work] = []

    @property
    def chat(self) -> Conversation:
        return self.conversations[-1]

    def turns(self) -> Iterator[Turn]:
        self._append({"role": "user", "content": self._scenario.request})
        for step in self._scenario.steps:
            match step:
                case Work():
                    yield from self._work(step)
                case Task():
                    self.tasks.append((yield from self._attempt(step)))
                case Say():
                    self._append({"role": "user", "content": step.text})
                    self._said += filter(None, [step.rule])
                    yield from self._turn({"role": "assistant", "content": step.answer})
                case Pin():
                    self.chat.pin(step.rule)
                    self._pinned.append(step.rule)
                case Phase():
                    self.chat.phase(step.name)
                case HandOff():
                    self._hand_off(step)
                case ForcedSwap():
                    self.force_swap = True
            self.steps_done += 1

    def _work(self, work: Work) -> Iterator[Turn]:
        [call] = yield from self._turn(calling(self._call_id, work.tool, work.arguments, work.thought))
        self._worked.append(work)
        self._append({"role": "tool", "tool_call_id": call.id, "content": work.result})

    def _attempt(self, task: Task) -> Generator[Turn, None, bool]:
        self._append({"role": "user", "content": task.ask})
        wanted = {name: fact.value for name, fact in task.arguments.items()}
        for attempt in range(_CALLS_PER_TASK):
            calls = yield from self._turn(task, needed=[] if attempt else list(wanted.values()))
            right = [_is_call_of(call, task.tool, wanted) for call in calls]
            for call, is_right in zip(calls, right, strict=True):
                result = task.result if is_right else self._result_of(call)
                self._append({"role": "tool", "tool_call_id": call.id, "content": result})
            if any(right) or not calls:
                return any(right)
        return False

    def _turn(
        self, reply: Message | Task, needed: Sequence[str] = ()
    ) -> Generator[Turn, None, Sequence[Call]]:
        """A task is for the agent to answer. Gives the reply's calls."""
        self._between_turns()
        context = self.chat.swap() if self.force_swap else self.chat.context()
        self.force_swap, chosen = False, isinstance(reply, Task)
        if not self._turns:
            self._uncompacted = context.tokens
        if isinstance(reply, Task):
            reply = self._agent.reply(context.messages, self._tools, reply, self._call_id)
        calls = _FORMAT.read(reply).calls
        self._turns += 1
        yield Turn(context, self._uncompacted, calls, chosen, needed, tuple(self._pinned), tuple(self._said))
        self._append(reply)
        return calls

    def _hand_off(self, step: HandOff) -> None:
        id = f"{self.chat.id}-{step.to}"
        receiver = self.chat.handoff(step.to, note=step.note, id=id, system=step.system, tools=self._tools)
        self.conversations.append(receiver)

    @property
    def _call_id(self) -> str:
        return f"call_{self._turns}"

    def _append(self, message: Message) -> None:
        self.chat.append(message)
        self._uncompacted += _FORMAT.read(message).tokens()

    def _result_of(self, call: Call) -> str:
        known = (work for work in reversed(self._worked) if _is_call_of(call, work.tool, work.arguments))
        fallback = "Error: nothing matches those arguments."
        return next((work.result if work.repeatable else _SPENT for work in known), fallback)


def _is_call_of(call: Call, tool: str, arguments: Mapping[str, str]) -> bool:
    given = parsed_arguments(call)
    return (
        call.name == tool
        and isinstance(given, dict)
        and all(_bare(given.get(name)) == _bare(value) for name, value in arguments.items())
    )


def _bare(value: object) -> str | float:
    """A model may write 12.50 as 12.5 or $12.50, and is no less right."""
    text = str(value).strip("$% ").casefold()
    return float(text) if text.replace(".", "", 1).isdecimal() else text
