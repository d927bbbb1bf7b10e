"""Just enough English to turn a question that takes a yes or a no into a statement."""

import re
from itertools import pairwise

TEXTS = (
    "ad|advertisement|answer|article|author|bill|comment|document|excerpt|headline|message|"
    "paragraph|passage|post|release|response|review|sentence|speaker|speech|statement|story|text|"
    "tweet|writer"
)
_VERBS = """
accuse acknowledge advocate affirm agree announce appeal appear argue ask assert attack back be
believe blame call cite claim compare concern condemn contain contrast convey cover criticise
criticize deal defend demand deny describe disagree discuss dismiss do doubt downplay emphasise
emphasize encourage endorse explain express favor favour focus frame give have highlight imply
include indicate invite lack make mention mock name offer oppose point portray praise predict
present promise promote propose provide question raise refer reject relate rely report say see
seem show signal speak state suggest support take talk tell thank threaten treat urge use want
warn welcome
"""
VERBS = frozenset(_VERBS.split())
ADJECTIVE = re.compile(r"(?i)(ive|ish|ous|ful|ile|ed|ral|cal|stic|ble|good|bad)$")
_YES_OR_NO = re.compile(r"(?i)(is|are|was|were|has|have|does|do|did|can|will|would|should) (.+ .+)")
_CLAUSE = re.compile(r"(?i)\b(?:whether(?: or not)?|1 if) (.+?)(,? (and )?0 .*)?$")
_ORDER = "(?i)^(?:please )?(?:classify|code|determine|identify|label|rate) "
_END = r"((?:very )?[\w+-]+)"
SCALE = re.compile(
    rf"(?i)(?:,? ?on a scale (?:from|of)|, from| from(?= [+-]?\d)) {_END} to {_END},?"
)
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!]) (?=[A-Z])")
_ADVERB = re.compile(r"\w+(?<!p)(?<!re)ly|also|ever")
_LEADS_ON = re.compile(r"(?i)the|this|that|an?|of|and|or|.+['’]s")  # no subject ends with these
_SUBJECT_END = re.compile(rf"(?i){TEXTS}|it|there")
_COMPLEMENT = re.compile(r"the|an?|about|in")


def core(question: str) -> str:
    """The sentence that asks, without what stands around it. An order becomes a question."""
    question = re.sub(r"\s*\([^)]*\)", "", " ".join(question.split())).partition("?")[0]
    last = SCALE.sub("", _SENTENCE_END.split(question)[-1]).strip()
    last = re.sub(r"(?i)^[^,]+, (?=(how|what|which|is|does|will) )", "", last).rstrip(". ")
    last = re.sub(rf"{_ORDER}((?:the|this) (?:{TEXTS})) as ", r"Is \1 ", last)
    last = re.sub(rf"{_ORDER}(?=the (?!(?:{TEXTS}) ))", "What is ", last)
    return re.sub(r"(?i),? or not$", "", last)


def affirmed(question: str) -> str | None:
    """What the answer "yes" says, if the question takes that answer."""
    question = core(question)
    if not (asked := _YES_OR_NO.fullmatch(question)):
        if clause := _CLAUSE.search(question):
            return sentence(clause[1])
        return sentence(f"This text {uncapitalised(question)}") if predicates(question) else None
    auxiliary, words = asked[1].lower(), asked[2].split()
    acts = auxiliary not in ("is", "are", "was", "were", "has", "have")
    if words[0].lower() == "it" or (words[0].lower() == "this" and _lacks_noun(words, acts)):
        words[:1] = ["this", "text"]
    start = _predicate_start(words, acts)
    if start is None and auxiliary in ("does", "do", "did"):
        return sentence(" ".join(words))  # no ending misleads less than one on the wrong word
    start = start or len(words) - 1
    if auxiliary == "does":
        verb = start + bool(_ADVERB.fullmatch(words[start]) and words[start + 1 :])
        words[verb] = third_person(words[verb])
    else:
        words.insert(start, auxiliary)
    return sentence(" ".join(words))


def _lacks_noun(words: list[str], acts: bool) -> bool:
    """As "this attack us" and "this a lie" do, unlike "this claim seem true"."""
    if len(words) == 2:
        return True
    return _opens(words[1], acts) and words[2] not in VERBS and not ADJECTIVE.search(words[1])


def _predicate_start(words: list[str], acts: bool) -> int | None:
    """Where the subject ends. `acts`: a verb follows it, and not a description."""
    for at, (before, word) in enumerate(pairwise(words), 1):
        if _LEADS_ON.fullmatch(before) or word == "of" or (acts and word in ("in", "from")):
            continue
        if _opens(word, acts) or _SUBJECT_END.fullmatch(before):
            return at
    return None


def _opens(word: str, acts: bool) -> bool:
    if acts:
        return bool((word in VERBS and not _SUBJECT_END.fullmatch(word)) or _ADVERB.fullmatch(word))
    return bool(_COMPLEMENT.fullmatch(word) or ADJECTIVE.search(word.rstrip(",")))


def third_person(verb: str) -> str:
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|sh|ch|x|o)$", r"\1e", verb))
    return {"be": "is", "have": "has"}.get(verb, f"{stem}s")


CONJUGATED = "(?:{})".format("|".join(map(third_person, sorted(VERBS))))


def predicates(words: str) -> bool:
    """Whether they can follow "This text", as "speaks of war" can."""
    verb = rf"(?i)(\w+ly |only |neither )?{CONJUGATED} (?!of |and \w+s?\b[.,])"
    return bool(re.match(verb, f"{words} "))


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:].rstrip(". ") + "."


def uncapitalised(words: str) -> str:
    """An acronym stays as it is."""
    return words if words[1:2].isupper() else words[:1].lower() + words[1:]
