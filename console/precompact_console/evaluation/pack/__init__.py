"""The bundled scenarios. A seed gives the same scenario on every machine."""

from precompact_console.evaluation.pack import coding, research, support

PACK = {"support": support.scenario, "coding": coding.scenario, "research": research.scenario}
