"""A research agent reads studies, and is later asked to cite them. All the studies are made up."""

import json
from random import Random

from precompact_console.evaluation.pack.weaving import Case, Rules, code, digest, pairs, weave
from precompact_console.evaluation.script import Fact, Say, Scenario, Step, Task, Work

SYSTEM = "You are a research assistant. Use the tools, and cite only what you have read."
RULES = Rules(
    pinned="Cite peer-reviewed studies only.",
    early="Do not use anything published before 2015.",
    midway="Bitte alle Beträge nur in Euro angeben.",
    buried="Studies paid for by a manufacturer stay out of the report.",
)
_SUBJECTS = ("The survey", "A follow-up", "The control group", "Our model", "Earlier work", "The pilot")
_FINDINGS = (
    "points the same way, though the effect is smaller in older buildings",
    "covers too short a period to separate the trend from the seasons",
    "suggests that upkeep matters more than the first outlay",
    "found wide differences between districts that income does not explain",
    "relies on what households reported, which may overstate the gain",
)


def scenario(seed: int) -> Scenario:
    random = Random(seed)
    request = (
        "I am writing a report on how towns save energy. Read up on each measure; I will ask for citations."
    )
    topics = pairs(
        random, "rooftop district school rural coastal", "solar heating lighting storage transit", 20
    )
    cases = [_case(random, " ".join(topic)) for topic in topics]
    return Scenario(SYSTEM, request, weave(random, cases, RULES))


def _case(random: Random, topic: str) -> Case:
    urls = [f"https://journals.example/{digest(random, 8)}" for _ in range(6)]
    kinds = ("A field study of", "Costs of", "Ten years of", "Attitudes to", "A review of", "Limits of")
    hits = [
        {"url": url, "title": f"{kind} {topic}", "snippet": _sentence(random)}
        for url, kind in zip(urls, kinds, strict=True)
    ]
    search = Work(f"Next is {topic}.", "search_papers", {"query": topic}, json.dumps({"results": hits}))
    doi, saving = code(random, "10.5555/energy."), f"{random.uniform(3, 48):.1f}%"
    body = [" ".join(_sentence(random) for _ in range(5)) for _ in range(random.randint(6, 14))]
    body.insert(random.randrange(len(body)), f"Across all sites, {topic} cut energy use by {saving}.")
    page = "\n\n".join([f"A field study of {topic}\nDOI: {doi}", *body])
    reading = Work("The field study looks the most solid.", "open_page", {"url": urls[0]}, page)
    work: list[Step] = [search, reading]
    # The page can be opened again only through its address, which the search gives.
    arguments = {"doi": Fact(doi, reading), "saving": Fact(saving, reading), "url": Fact(urls[0], search)}
    if random.random() < 0.4:
        section = code(random, "SEC-")
        work.append(Say(f"When we get to it, {topic} belongs in section {section}.", "Noted."))
        task = Task(
            f"File the study of {topic} in its section.",
            "file_study",
            {"section": Fact(section), "url": arguments["url"]},
            "Filed.",
        )
        return Case(work, task)
    return Case(
        work, Task(f"Cite the field study of {topic}, with its saving.", "add_citation", arguments, "Cited.")
    )


def _sentence(random: Random) -> str:
    return f"{random.choice(_SUBJECTS)} {random.choice(_FINDINGS)}."
