"""Asking a model for the odd one out."""

from dataclasses import replace

from .. import asking
from ..choices.ask import score_items
from ..choices.items import Item
from ..core.errors import Incompatible
from ..core.settings import configurable
from ..core.text import replace_underscores
from ..core.types import Extractor, Measure, Scores
from .dataset import Similarity


@configurable
class Ask(Measure[Similarity]):
    """The log-probability of a source's letter, averaged over three orders that give it each letter once."""

    kind = Similarity.kind
    needs = asking.REQUIRED_ABILITIES

    def check(self, dataset: Similarity) -> None:
        if not dataset.gold.has_trials:
            raise Incompatible("it asks for the odd one out, and this dataset has rated pairs, not trials")

    def score(self, model: Extractor, dataset: Similarity) -> Scores:
        gold, dictionary = dataset.gold, dataset.dictionary
        texts = [
            dictionary.format_entry(source) or replace_underscores(dictionary.get_word(source))
            for source in gold.sources
        ]
        items = []
        for index, members in enumerate(gold.members.tolist()):
            name, rows = ", ".join(gold.sources[i] for i in members), [3 * index + i for i in range(3)]
            items.append(Item(name, "", [texts[i] for i in members], 2, rows))
        surprisals = score_items(model, items, dataset.questions.wordings)
        by_template = {text: -values for text, values in surprisals.by_template.items()}
        return replace(surprisals, values=-surprisals.values, by_template=by_template)
