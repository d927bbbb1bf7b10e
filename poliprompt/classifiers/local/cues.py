"""A few features that often matter, and that 80 labels are too few to discover.

The classifiers learn from the labels how far to trust each, and with which sign. Where a cue means
nothing, as the English word lists do in other languages, it gets no weight.
"""

from functools import cache

import numpy as np

from poliprompt.classifiers.local.terms import Tokens
from poliprompt.embeddings import Embedder, Vectors

# Model-written pairs of opposites. Each list gives one direction among the embeddings.
GOOD_AND_BAD = [
    ("This is wonderful news, and I love it.", "This is terrible news, and I hate it."),
    ("Thank you, I am so proud and grateful.", "Shame on you, I am so angry and disgusted."),
    ("An excellent, honest and admirable effort.", "An awful, dishonest and disgraceful effort."),
    (
        "Things are improving, and results are strong.",
        "Things are worsening, and results are weak.",
    ),
    ("good", "bad"),
    ("great, happy, success", "horrible, sad, failure"),
    ("They did the right thing and deserve praise.", "They did the wrong thing and deserve blame."),
    ("It is a pleasure: clever, moving and beautiful.", "It is a mess: stupid, dull and ugly."),
    ("She kept her word and can be trusted.", "She lied and cannot be trusted."),
    ("He has helped and protected many people.", "He has harmed and betrayed many people."),
    ("We welcome and support this decision.", "We condemn and oppose this decision."),
    ("There is hope, and the future looks bright.", "There is fear, and the future looks grim."),
]
UP_AND_DOWN = [
    ("The numbers rose sharply.", "The numbers fell sharply."),
    ("increase, growth, higher", "decrease, decline, lower"),
    ("It went up from last year.", "It went down from last year."),
    ("a gain", "a loss"),
    ("They will raise and expand it.", "They will cut and reduce it."),
]
BLAME_AND_APPEAL = [
    ("He lied to us and failed the people.", "I am honored to serve this community."),
    ("She sold out to special interests.", "She is endorsed by teachers and nurses."),
    ("Their reckless plan would take away your rights.", "Our plan will protect your rights."),
    ("We must defeat him and his extreme agenda.", "Together we can build a better future."),
    ("They are corrupt hypocrites.", "They are dedicated public servants."),
    ("He voted against it again and again.", "Thank you all for your support."),
    ("The government is to blame for this mess.", "The government announced a new program."),
    ("He has worked against you.", "I will work hard for you."),
    ("They want to stop them.", "Join us and support our cause."),
    ("She voted for his plan.", "I believe in my plan."),
    ("They are doing their worst.", "We are doing our best."),
]
NEGATION_REACH = 3  # words
STYLE = [
    frozenset(words.split())
    for words in (
        "not no never nothing none nor neither without cannot t",  # negations first; t ends "don't"
        "i me my mine myself",
        "we us our ours",
        "you your yours",
        "he she him his her",
        "they them their",
        "but however although though unlike instead while whereas yet than",
        "?",
        "!",
    )
]


def axes(embedder: Embedder) -> Vectors:
    """A column for each list of opposites: the direction from its second texts to its first."""
    columns = []
    for pairs in (GOOD_AND_BAD, UP_AND_DOWN, BLAME_AND_APPEAL):
        vectors = embedder.embed([text for pair in pairs for text in pair])
        columns.append((vectors[::2] - vectors[1::2]).mean(axis=0))
    return np.column_stack(columns)


def word_cues(tokens: Tokens) -> Vectors:
    """For each text: positive words, negative words, each group of `STYLE`, and its length."""
    ratings = _ratings()
    rated = np.array([ratings.get(word, 0.0) for word in tokens.words])[tokens.ids]
    groups = [
        np.array([word in group for word in tokens.words], bool)[tokens.ids] for group in STYLE
    ]
    negated = np.zeros(len(rated), dtype=bool)
    for back in range(1, NEGATION_REACH + 1):
        negated[back:] |= groups[0][:-back] & (tokens.owners[back:] == tokens.owners[:-back])
    rated[negated] *= -0.6  # "not good" is milder than "bad"
    totals = [
        np.bincount(tokens.owners, values, len(tokens.lengths))
        for values in (rated.clip(0), (-rated).clip(0), *groups)
    ]
    lengths = tokens.lengths + 1
    return np.vstack([np.sqrt(totals / np.sqrt(lengths)), np.log(lengths)]).T.astype(np.float32)


@cache
def _ratings() -> dict[str, float]:
    """People's ratings of words from negative to positive (Hutto and Gilbert, 2014)."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer().lexicon
