"""The bounded state that stands for evicted messages. It is stored as it is defined here."""

from msgspec import Struct

from precompact_policies.notes import Note, Origin

MEMORY_VERSION = 1

# The file trail takes the form of steps that come before all others.
CHANGED_FILES, WRITTEN_FILES, READ_FILES = -6, -4, -2
# What each sort of step weighs in the digest.
REPORT, CHANGE, FAILED, EDIT, ACTION, WRITE, REPLY, LOOK = 30.0, 20.0, 5.0, 4.0, 2.5, 2.4, 2.0, 0.6
LEDGER_SHARE = 1 / 3  # Of the trigger, at most.
TALLIED = 1000  # For so many of the latest steps, a gap can say what it hides.


class Step(Struct, array_like=True, omit_defaults=True, gc=False):
    """A line of the timeline. A call has an even number, and its result the odd one after it."""

    clock: int
    time: int  # `Memory.time` when it happened.
    pointer: str
    source: str  # What the index calls the text that its values stood in.
    title: str = ""  # Enough to head its values in the timeline.
    line: str = ""  # In full, for the digest.
    weight: float = 1.0
    subject: str = ""  # Of a result, the record that it holds.
    failed: bool = False


class Item(Struct, array_like=True, omit_defaults=True, gc=False):
    """A ledger entry. It shows as `label: row { text }` after its step, or else in the index."""

    value: str
    text: str
    cost: int  # Tokens, as all costs.
    step: int
    label: str
    weight: float  # Grows with each use.
    time: int  # Of its last mention.
    clock: int
    row: str = ""
    loose: bool = False  # A name, a path, a link or something in a file, which goes in the index.
    lasting: bool = False  # An id that the user gave, or that an action took or returned.
    part: str = ""  # For a record's value, the top-level field that holds it.
    owner: str = ""  # The id of its row or record.
    about: str = ""  # What people would call its row, in lower case.
    sort: int = 0  # The same for ids of one tool, label and shape. 0 for other values.
    names_its_row: bool = False  # A row's price, sum or last digits, by which people refer to the row.


class Sentence(Struct, array_like=True, gc=False):
    text: str
    place: int
    cost: int
    rule: bool
    wording: float  # What its wording multiplies its worth by.
    has_figure: bool
    worth: float = 1.0


class Request(Struct, array_like=True):
    """What is left of a user's message or a system notice."""

    step: int
    clock: int
    time: int
    pointer: str
    origin: Origin
    sentences: list[Sentence]
    length: int  # In sentences, before any thinning.
    line: str = ""
    cost: int = 0


class Pending(Struct, array_like=True):
    step: int
    tool: str = ""
    action: str = ""  # The call in full.
    source: str = "tool output"  # For its result's step.
    shell: bool = False
    files: dict[str, int] = {}  # Where each goes in the trail, if the call succeeds.
    reads_code: bool = False


class Failure(Struct, array_like=True, gc=False):
    step: int
    count: int
    call: str


class Draft(Struct, array_like=True, gc=False):
    """Text that the agent put in a file, or ran as a script."""

    step: int
    clock: int
    time: int
    lines: str  # As shown, under its title.
    whole_file: str  # Its path, unless it is only a part of one.
    is_edit: bool  # It changed a file that was there.
    cost: int = 0


class Said(Struct, array_like=True, frozen=True):
    text: str = ""
    pointer: str = ""
    clock: int = 0


class Memory(Struct):
    clock: int = 0  # Entries absorbed.
    notes: list[Note] = []
    goal: str = ""
    goal_pointer: str = ""
    request: Said = Said()  # The user's newest message after the goal.
    answer: Said = Said()  # The agent's newest text.
    time: int = 0  # Tokens absorbed.
    trigger: int = 2_000  # The scale on which things age.
    last_step: int = 0
    steps: dict[int, Step] = {}
    items: dict[str, Item] = {}  # An identifier is its own key. A record's other fields get one.
    requests: list[Request] = []
    user_words: dict[str, int] = {}  # In how many of the user's sentences each word stood.
    user_text_evicted: int = 0
    note_marks: list[tuple[int, int]] = []  # Each note's clock and cost.
    pending: dict[str, Pending] = {}  # Unanswered calls.
    awaited: list[str] = []  # Ids of actions that a tool reported as unfinished.
    failures: dict[str, Failure] = {}
    tools: list[str] = []  # Of the steps up to `last_step`. Empty for one that is no call.
    failed_steps: list[int] = []
    causes: dict[int, str] = {}  # Of the latest failed steps: the tool and its error.
    drafts: list[Draft] = []
    goal_step: int = 2
    last_reply: int = 0  # The step of the agent's newest message without a call.
    said: list[int] = []  # Checksums of the sentences of its latest replies.

    def age(self, time: int) -> float:
        """In triggers."""
        return (self.time - time) / self.trigger
