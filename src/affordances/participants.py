"""From a survey's results to ratings, with the paper's exclusions of participants."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from ..core.errors import ObjectloreError
from .ratings import MIN_PARTICIPANTS, Ratings
from .sessions import Session, Trial, read_sessions
from .stimuli import Stimulus


def _is_inattentive(session: Session) -> bool:
    return 3 * sum(check.rating != check.asked for check in session.checks) > len(session.checks)


# In the paper's order. A participant counts under the first that applies.
_EXCLUSIONS: dict[str, tuple[str, Callable[[Session], bool]]] = {
    "non_native": ("not native speakers", lambda session: not session.native),
    "over_an_hour": ("over an hour", lambda session: session.seconds > 3600),
    "inattentive": ("failed over a third of the checks", _is_inattentive),
}


def read_survey_ratings(path: Path, stimuli: Sequence[Stimulus], is_subset: bool) -> Ratings:
    """Return the ratings of `stimuli` in the survey results at `path`, after excluding participants.

    With `is_subset`, `stimuli` come from a larger table, so the results may hold other scenarios too.
    """
    named_sessions, other_file_count = read_sessions(path)
    _validate_sessions(named_sessions, stimuli, is_subset)
    scenarios = {(stimulus.item, stimulus.condition) for stimulus in stimuli}

    def select_trials(session: Session) -> list[Trial]:
        return [trial for trial in session.trials if (trial.item, trial.condition) in scenarios]

    sessions = [session for _, session in named_sessions if select_trials(session)]
    distinct = set(sessions)
    first_sessions: dict[str, Session] = {}
    for session in sorted(distinct, key=lambda s: (s.started, s.seconds, repr(s))):
        first_sessions.setdefault(session.participant, session)
    kept, reasons = list(first_sessions.values()), []
    counts = {"repeats": len(distinct) - len(first_sessions)}
    for key, (reason, applies) in _EXCLUSIONS.items():
        counts[key] = sum(map(applies, kept))
        kept = [session for session in kept if not applies(session)]
        reasons.append(f"{counts[key]} {reason}")
    summary = f"{len(first_sessions)} took the survey; excluded: {', '.join(reasons)}"
    if len(kept) < MIN_PARTICIPANTS:
        reason = "fewer than three participants, too few for a mixed model"
        raise ObjectloreError(f"{path} has {reason}: {summary}.")
    ignored_counts = {
        "copies of a result that was sent more than once": len(sessions) - len(distinct),
        "results with none of these scenarios": len(named_sessions) - len(sessions),
        "later sessions of someone who had taken it before": counts["repeats"],
        "files that hold no result": other_file_count,
    }
    rows = []
    for session in kept:
        for trial in select_trials(session):
            rows.append((session.participant, trial.item, trial.condition, float(trial.rating), trial.rt_ms))
    trials = pd.DataFrame(sorted(rows), columns=["participant", "item", "condition", "rating", "rt_ms"])
    notes = [summary, *(f"left out {kind}: {count}" for kind, count in ignored_counts.items() if count)]
    return Ratings(trials, 0, notes, counts)


def _validate_sessions(
    sessions: list[tuple[str, Session]], stimuli: Sequence[Stimulus], is_subset: bool
) -> None:
    texts = {(s.item, s.condition): (s.setting, s.critical) for s in stimuli}
    first_name, first = sessions[0]
    for name, session in sessions:
        if (session.scale, session.labels, session.question) != (first.scale, first.labels, first.question):
            raise ObjectloreError(
                f"{name} and {first_name} were rated on different scales or questions. Keep them apart."
            )
        low, high = session.scale
        items = {trial.item for trial in session.trials}
        is_on_scale = all(low <= trial.rating <= high for trial in session.trials)
        if len(items) < len(session.trials) or not is_on_scale:
            raise ObjectloreError(
                f"{name} rates an item twice, or off the scale. Export it again or remove it."
            )
        for trial in session.trials:
            shown, text = (trial.setting, trial.critical), texts.get((trial.item, trial.condition))
            if (text is None and is_subset) or (text and _split_words(shown) == _split_words(text)):
                continue
            current = "has no such scenario" if text is None else f"has {' '.join(text).strip()!r}"
            raise ObjectloreError(
                f"{name} was collected on other sentences: item {trial.item!r} ({trial.condition}) was "
                f"{' '.join(shown).strip()!r}, and the dataset {current}. "
                "Use the table that the survey was made from."
            )


def _split_words(texts: tuple[str, str]) -> list[list[str]]:
    """A survey written by version 0.2 showed, and stored, each line break as a space."""
    return [text.split() for text in texts]
