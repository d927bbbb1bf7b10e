"""From an English question and a label's words, or its definition, to a statement about a text.

An entailment model judges statements far better than it answers questions. What no rule here
fits becomes "This text is about ...".
"""

import re
from collections.abc import Sequence

from poliprompt.classifiers.reader import grammar
from poliprompt.classifiers.reader.grammar import ADJECTIVE, affirmed, sentence

HOW = re.compile(r"(?i)how (\S+(?: or \S+)?) (is|are) (.+?)( (?:towards?|about|to) .+)?")
HOW_MUCH = re.compile(r"(?i)(?:how much|how strongly|to what (?:extent|degree)) ((?:does|is) .+)")
_WHAT_IS = re.compile(r"(?i)(?:what|which)(?: is| are|['’]s) ((?:the|this|its) [^:,]+).*")
_WHAT_DOES = re.compile(r"(?i)(?:(how)|what|which|whom?) (?:\S+ ){0,3}?(does .+)")
_TOPICAL = re.compile(
    r"(?i)^(\S+ ){0,5}(?<! on )(topic|issue|theme|subject|area|domain|section)s?\b|\babout$"
)
_DESCRIBES = re.compile(r"(?i)(very|somewhat|neither|against|in favou?r|not) ")
_TO_CODERS = re.compile(  # when to use a code, and what does not count
    r"^(?i:use|code|choose)\b[^,]{0,20}? (when|if) |(?<=\.) (Do not|Don['’]t|Not|Exclud\w+) .*"
)
_SIDES = {
    "supports": r"support(s|ive)?|(in )?favou?rs?|pro|for|approves?",
    "opposes": r"oppos(es?|ed|ing)|against|anti|con(tra)?|disapproves?",
    "agrees with": r"agrees?",
    "disagrees with": r"disagrees?",
}
_TAKES_SIDE = (
    r"(?:supports?|opposes?|(?:in favou?r|(?:dis)?approves?) of|favou?rs?|for or against|"
    r"against(?= or )|(?<=or )against|(?:dis)?agrees? with|(?:think|feel) (?:of|about)|"
    r"(?:(?:takes? )?no )?(?:stance|position|attitude|view|opinion|neutral)\b.*? "
    r"(?:on|towards?|about|regarding))"
)
_STANCE = re.compile(rf"(?i)(.*?)\b{_TAKES_SIDE}(?:,? (?:or )?{_TAKES_SIDE})* (?!or )(.+)")


def answered(question: str, name: str, names: Sequence[str]) -> str:
    """What the answer `name`, one of `names`, says."""
    question = grammar.core(question)
    if said := _side_taken(question, name) or _chosen(question, name, names):
        return said
    if _TOPICAL.search(question):
        return sentence(f"This text is about {name}")
    if asked := _WHAT_IS.fullmatch(question):
        return sentence(f"{asked[1]} is {name}")
    if asked := HOW.fullmatch(question):
        subject = "this text" if asked[3].lower() in ("it", "this") else asked[3]
        return sentence(f"{subject} {asked[2].lower()} {name}{asked[4] or ''}")
    if asked := HOW_MUCH.fullmatch(question):
        said = None if ADJECTIVE.search(name) else affirmed(f"{asked[1]} {name}")
    elif asked := _WHAT_DOES.fullmatch(question):
        said = affirmed(f"{asked[2]}{' as' * bool(asked[1])} {name}")
    return said or _of_the_text(name)


def defined(definition: str) -> str:
    """What a label's definition says of a text that has the label."""
    said = _TO_CODERS.sub("", " ".join(definition.split()))
    subject = rf"(?i)(it|there|this|(the|this) (\S+ ){{1,2}}?)\s*({grammar.CONJUGATED}|are) "
    if re.match(subject, said) or re.match(rf"(?i)(the|this) ({grammar.TEXTS}) \w+s ", said):
        return sentence(said)
    return _of_the_text(grammar.uncapitalised(said))


def _of_the_text(words: str) -> str:
    if grammar.predicates(words):
        return sentence(f"This text {words}")
    first = re.split(r",| or |\.", words)[0]
    describes = _DESCRIBES.match(words) or (first.count(" ") < 2 and ADJECTIVE.search(first))
    return sentence(f"This text is {words}" if describes else f"This text is about {words}")


def _side_taken(question: str, name: str) -> str | None:
    """As in "What is the stance toward the bill?", with the label `pro` or `strongly against`."""
    if not (asked := _STANCE.fullmatch(question)):
        return None
    who = re.search(r"(?i)(?:^(?:does|is)|\bwhether) (.+) $", asked[1])
    for verb, words in _SIDES.items():
        if side := re.fullmatch(rf"(?i)(\w+ly |somewhat )?(?:{words})", name):
            how = (side[1] or "").lower()
            return sentence(f"{who[1] if who else 'the author'} {how}{verb} {asked[2]}")
    return None


def _chosen(question: str, name: str, names: Sequence[str]) -> str | None:
    """As in "Is the tone warm or cold?", where the answer takes the place of the alternatives."""
    any_one = "(?:{})".format("|".join(map(forms_of, sorted(names, key=len, reverse=True))))
    choice = re.search(rf"(?i){any_one}(?:(?:,? or|,) (?:\w+ )?{any_one})*", question)
    if not choice:
        return None
    before, after = question[: choice.start()], question[choice.end() :]
    own = re.search(rf"(?i)({forms_of(name)})(.*?)(?=,| or |$)", question[choice.start() :])
    if re.search(rf"(?i)(,| or) (\w+ )?{any_one}", after):  # each is a phrase of its own
        return affirmed(before + own[0]) if own else None
    if before.endswith((", ", " or ")) or after.startswith((",", " or ")):
        return None  # some are not labels, so it is unclear where they end
    acts = question.lower().startswith("does") and re.split(r"\W", choice[0])[0] in grammar.VERBS
    if acts and (not own or ADJECTIVE.search(name)):
        verb = name.lower().removesuffix("s")
        return affirmed(before + verb + after) if verb in grammar.VERBS else None
    return affirmed(before + (own[1] if own else name) + after)


def forms_of(name: str) -> str:
    """A pattern that finds a label's words in a question, whatever their ending."""
    stem = "[- ]".join(map(re.escape, re.split("[- ]", re.sub(r"(?<=\w{3})e?s?$", "", name))))
    return rf"(?<![\w-]){stem}(?:e?s?|ed|ing)(?![\w-])"
