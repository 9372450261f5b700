"""Articles and verbs that agree with the noun."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectlore.core.text import replace_underscores
from objectlore.templates.sets import TemplateSet
from objectlore.templates.template import Template

SLOTS = ("source", "target")


@pytest.mark.parametrize(
    ("template", "source", "target", "sentence"),
    [
        ("A/An {source} is {target}.", "axe", "sharp", "An axe is sharp."),
        ("A/An {source} is {target}.", "sand", "wet", "The sand is wet."),
        ("A/An {source} is {target}.", "scissors", "sharp", "The scissors are sharp."),
        ("A/An {source} is {target}.", "ice cream cone", "cold", "An ice cream cone is cold."),
        ("A/An {source} is {target}.", "deck of cards", "flat", "A deck of cards is flat."),
        ("A/An {source} is {target}.", "cup of tea", "hot", "A cup of tea is hot."),
        ("A/An {source} is {target}.", "contact lens", "wet", "A contact lens is wet."),
        ("A/An {source} is {target}.", "DVDs", "flat", "The DVDs are flat."),
        ("A/An {source} is {target}.", "cactus", "sharp", "A cactus is sharp."),
        ("A/An {source} usually has a/an {target}.", "geese", "feathers", "The geese usually have feathers."),
        ("The color of a/an {source} is {target}.", "jeans", "blue", "The color of jeans is blue."),
        ("The {target} of the {source} is here.", "jeans", "zip", "The zip of the jeans is here."),
        ("This is a/an {source}, and {target}.", "tongs", "hot", "These are tongs, and hot."),
        ("It is {target}, like a/an {source}.", "toilet paper", "soft", "It is soft, like toilet paper."),
        ("I saw a/an {target} {source}.", "rice", "white", "I saw white rice."),
        ("I saw a/an {target} {source}.", "car", "amber", "I saw an amber car."),
        ("A/An {source} is a/an {target} object.", "cup", "metal", "A cup is a metal object."),
        ("I saw a/an {source} {target}.", "paper", "cup", "I saw a paper cup."),
        ("{source} is {target}.", "Texas", "big", "Texas is big."),
        ("All that is a/an {source} is {target}.", "jeans", "soft", "All that is jeans is soft."),
        ("Is a/an {source} {target}?", "pliers", "hard", "Are pliers hard?"),
        ("Is a/an {source} {target}?", "sand", "hard", "Is sand hard?"),
        ("Is a/an {source} {target}?", "axe", "wood", "Is an axe wood?"),
        ('True?\n"A/An {source} is {target}."', "boots", "warm", 'True?\n"The boots are warm."'),
    ],
)
def test_sentence_agrees_with_its_nouns(template, source, target, sentence):
    assert Template(template, SLOTS, "test", True).fill_text({"source": source, "target": target}) == sentence


@given(st.text(min_size=1).map(lambda text: text + "s"), st.sampled_from(["sand", "is", "this is", "axe"]))
def test_words_change_only_in_their_underscores(source, target):
    for text in "A/An {source} is {target}.", "This is a/an {target} {source}", "So {target} {source} is":
        spans = Template(text, SLOTS, "test", True).fill({"source": source, "target": target})
        assert (spans["source"].covered, spans["target"].covered) == (replace_underscores(source), target)


@pytest.mark.parametrize(("language", "agreement"), [("en", False), ("de", True)])
def test_without_agreement_or_in_another_language_a_template_stays_as_it_is(language, agreement):
    (template,) = TemplateSet({}, None, "A/An {source} is {target}.", language, agreement=agreement)["phrase"]
    assert template.fill_text({"source": "pants", "target": "x"}) == "A pants is x."
