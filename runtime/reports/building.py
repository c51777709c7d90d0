"""Puts a report together, with the limitations that its results' evidence gives."""

from collections.abc import Sequence

from graph_kernels.drawing.markup import shown
from runtime.ids import digest
from runtime.reports.model import DataSource, Report
from runtime.reports.sections import section_of
from runtime.reports.sources import Source
from runtime.sessions.manifest import Manifest

_SUMMARISED = 5
_INEXACT = {
    "approximate": "is approximate: it is an estimate or a heuristic's answer, not a proven one.",
    "bounded": "is bounded: the search stopped at a limit, so what it did not find may still exist.",
}


def build_report(
    sources: Sequence[Source], manifest: Manifest, goal: str, title: str, intent: str, rows: int
) -> Report:
    sections = [section_of(source, sources, rows) for source in sources]
    for section, source in zip(sections, sources, strict=True):
        section.limitations = _limitations(source, manifest)
    versions = sorted({source.evidence["graph_version"] for source in sources})
    limitations = list(dict.fromkeys(line for section in sections for line in section.limitations))
    if len(versions) > 1:
        listed = ", ".join(map(str, versions))
        limitations.insert(
            0, f"The results come from different graph versions ({listed}), so may not compare."
        )
    findings = dict.fromkeys(section.insights[0] for section in sections[:_SUMMARISED])
    return Report(
        id=f"rep_{digest([source.result_id for source in sources], goal, title, intent)}",
        intent=intent,
        title=title,
        analysis_goal=goal,
        summary=" ".join([*_overview(versions, manifest), *findings]),
        sections=sections,
        data_sources=[
            DataSource(
                result_id=source.result_id, tool=source.tool, arguments=source.arguments, **source.evidence
            )
            for source in sources
        ],
        limitations=limitations,
    )


def _overview(versions: list[int], manifest: Manifest) -> list[str]:
    if len(versions) > 1 or not (version := manifest.versions.get(versions[0])):
        return []
    kind = "" if version.semantic_type == "unknown" else f"{version.semantic_type} "
    return [f"The {kind}graph has {version.num_nodes:,} nodes and {version.num_edges:,} edges."]


def _limitations(source: Source, manifest: Manifest) -> list[str]:
    evidence, lines = source.evidence, []
    if inexact := _INEXACT.get(evidence["exactness"]):
        lines.append(f"{source.title} {inexact}")
    if evidence["scope"] != "whole graph":
        lines.append(f"{source.title} covers only {shown(evidence['scope'], 300)}.")
    if (convergence := evidence.get("convergence")) and not convergence["converged"]:
        lines.append(f"{source.title} had not converged after {convergence['iterations']:,} iterations.")
    if (number := evidence["graph_version"]) != manifest.active:
        state = "not the active one" if number in manifest.versions else "no longer kept"
        lines.append(f"{source.title} was computed on graph version {number}, which is {state}.")
    return lines + [shown(note, 400) for note in evidence["notes"]]
