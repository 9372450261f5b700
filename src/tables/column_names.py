"""What a header says of its column: that it holds ids, remarks, labels, or a statistic of ratings."""

import re
from functools import cache
from typing import NamedTuple

from .table import fold_header

# For each kind of name, the pattern of the whole header as `fold_header` returns it.
_PATTERNS = {
    "id": r"ids?|\w+_id|id_\w+|index|idx|no|nr|num(ber|mer)?|code|row|#|№|"
    r"|x(\.\d+)?|\.\.\.\d+|unnamed:_[\d.]+|level_\d+",  # what R and pandas call the row numbers
    "item": r"item|stimulus|position|\w+_(no|nr|num|number)",
    "property": r"property|dimension|feature|attribute|scale|question|target",
    "rater": r"(rater|participant|subject|subj|ppt|prolific_pid|annotator|worker|respondent|"
    r"response(?=_?id))(_?(id|no|nr))?"
    r"|participant_private_id|pcibex_submission",
    "trial": r"rt(_\w+)?|latency|time_elapsed|(reaction|response)_?time"
    r"|time(stamp)?|duration|order|(trial|list|block)(_\w+)?",
    "remark": r"(\w+_)?(remark|note|comment)s?",
    "label": r"(\w+_)?(type|class|category|label|kind|structure|phenomenon|pos)",
    "value": r"rating|score|value|resp(onse)?|answer|likert|slider|count|frequency|probability",
    "sum": r"(grand_?)?tota+l(s|es?|t)?|sum(s|me|ma|a)?|som(me|ma|a)?|all|overall|n|count|gesamt\w*|σ|∑"
    r"|razem|celkem|итого|всего|合计|总计|合計|計|total_\w+|\w+_total",
    "mean": r"m|means?|average|avg|mittel(wert)?|durchschnitt|moyenne|media|promedio|gemiddelde?"
    r"|среднее|平均",
    "std": r"sd|std|stdev",
    "median": r"median|mdn",
    "min": r"min(imum)?",
    "max": r"max(imum)?",
    "other": r"%|subtotal\w*|(n|num)_(of_)?\w{3,}s|respondents|raters|participants|responses",
}
# The words that mark a statistic anywhere in a header, and those that may also be part of a phrase.
_STATISTIC_WORDS = re.compile(
    r"sds?|std|stde?d?ev|sem|stderr|n|n?obs|percent|raters?|ratings|votes|judge?ments"
    r"|participants|respondents|responses|subjects"
)
_AMBIGUOUS_WORDS = {"se", "num", "count", "total", "sum", "min", "max", "median", "mdn", "var", "ci"}
# A header that starts with one of these is a predicate, such as `is_mean` or `can count`.
_VERBS = {"is", "are", "can", "has", "have", "used", "made"}
_CAMEL_CASE_ID = re.compile("(?<=[a-z])(?=I[Dd]$)")


class Header(NamedTuple):
    """`Heavy.SD.Sum` has the `stem` "Heavy". `statistic` is "mean", "other" or empty."""

    stem: str
    statistic: str


def is_named(header: str, *kinds: str) -> bool:
    """Return whether `header` is a name of one of `kinds`, which are the keys of `_PATTERNS`."""
    key = fold_header(_CAMEL_CASE_ID.sub("_", header)).rstrip(".:")
    return _compile_pattern(kinds).fullmatch(key) is not None


@cache
def _compile_pattern(kinds: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"((row|col|column)_)?({'|'.join(_PATTERNS[kind] for kind in kinds)})")


def parse_header(header: str) -> Header:
    """Return the stem and the statistic that `header` names."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.,:()\[\]/]+", " ", header).split()
    keys = [word.casefold() for word in words]
    is_phrase = re.fullmatch(r"[^\W\d_]+( [^\W\d_]+)+", header) and header[1:].islower()
    is_other = any(map(_STATISTIC_WORDS.fullmatch, keys)) or "se" in keys
    for position, key in enumerate([] if keys and keys[0] in _VERBS else keys):
        is_mean = key in ("m", "mean", "means", "avg", "average")
        is_ambiguous = is_mean or key in _AMBIGUOUS_WORDS or words[position] == "Rat"
        if _STATISTIC_WORDS.fullmatch(key) or (is_ambiguous and not (is_phrase and position < len(keys) - 1)):
            stem = " ".join(words[:position] or words[position + 1 :])
            return Header(stem, "mean" if is_mean and not is_other else "other")
    return Header(" ".join(words), "")


def is_word(header: str) -> bool:
    """Return whether `header` can stand in a sentence, and is no code such as `Q1`, `V` or `Conc.M`."""
    is_code = re.search(r"\w[.:]\w|[(\[#%=]|[a-z][A-Z]|[A-Za-z]\d|^[\d_ ]*[A-Za-z]?$", header)
    return not (is_code or parse_header(header).statistic or is_named(header, "value"))
