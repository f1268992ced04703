"""What a typed question asks about, and when."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from audiary.errors import AudiaryError
from audiary.views.web.matching import Subject, closest, holding, is_verb, matching, naming, plain, related, words_of
from audiary.views.web.periods import ANY_TIME, CALENDAR_WORD, WEEKDAY, Period, take_period

# fmt: off
FILLER = frozenset((
    "a", "about", "all", "an", "any", "anyone", "anything", "are", "at", "be", "been", "by", "can", "did", "do", "does",
    "during", "ever", "every", "everything", "find", "first", "for", "from", "get", "going", "got", "had", "happen",
    "happened", "happening", "has", "have", "hear", "heard", "how", "i", "in", "is", "it", "last", "latest", "list",
    "long", "many", "me", "much", "my", "of", "off", "often", "on", "our", "over", "please", "recent", "recently", "s",
    "scene", "scenes", "show", "since", "so", "some", "someone", "something", "tell", "that", "the", "there", "this",
    "time", "times", "to", "us", "was", "we", "were", "what", "when", "whats", "where", "which", "with", "you", "noise",
    "noises", "sound", "sounds", "go", "went", "up", "far", "earlier", "day", "between", "who",
))
# fmt: on
KINDS = {
    "alerts": r"alerts?|unusual|strange|odd|weird|unexpected",
    "gaps": r"gaps?|outages?|not listening|offline|deaf",
}
ANY_KIND = re.compile(rf"\b(?:{'|'.join(KINDS.values())})\b")
NEGATION = re.compile(r"\b(?:not|except|excluding|without|never|\w+n't)\b")
UNNAMED = re.compile(r"\bunnamed\b")
BY_ID = re.compile(r"(category|sound|#) ?#?(\d+)\b")
CLAUSES = re.compile(r"(\b(?:and|or)\b|[,;])")
TAKEN = "@"  # stands for a title that was found
# Around a word that is both a name and a time, these show that it is the time: "in May", "May 3".
BEFORE_A_TIME = re.compile(
    r"(?:\b(?:in|on|at|since|during|last|past|this|every|before|after|until|till|between|from|to|yesterday|"
    rf"{WEEKDAY})(?: the)?|\d(?:st|nd|rd|th)?(?: of)?|week of) $"
)
AFTER_A_TIME = re.compile(
    r" (?:the )?\d+(?:st|nd|rd|th)?\b(?!:|-\d\d-| ?[ap]\.?m\b| \w+ ago| (?:of )?[a-z]{3,9} \d{4})"
)


@dataclass
class Question:
    period: Period = ANY_TIME
    subjects: list[Subject] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)  # of KINDS
    sources: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # phrases that nothing is called
    unread: list[str] = field(default_factory=list)  # words that made no difference, beside a thing that was found
    guesses: dict[str, list[Subject]] = field(default_factory=dict)  # phrases that were taken for a name like them
    others: list[Subject] = field(default_factory=list)  # that may have been meant, and are not counted


def understand(text: str, subjects: list[Subject], sources: list[str], now: datetime) -> Question:
    """`now` is local."""
    question, text = Question(), plain(text)
    labels = [each for each in subjects if each.kind == "alert"]
    subjects = [each for each in subjects if each.kind != "alert"]
    if UNNAMED.search(text) and not any(UNNAMED.search(plain(each.title)) for each in subjects):
        text, subjects = UNNAMED.sub(" ", text).strip(), [each for each in subjects if not each.named]
    text = _take_ids(question, _take_titles(question, text, subjects), subjects)
    text = _take_reserved(question, text, subjects, sources)
    question.period, text = take_period(text, now)
    question.kinds = [kind for kind, pattern in KINDS.items() if re.search(rf"\b({pattern})\b", text)]
    if negation := NEGATION.search(text := ANY_KIND.sub(" ", text)):
        raise AudiaryError(f"Search cannot read “{negation[0]}”. Ask for what you want to find, as in “on weekdays”.")
    for name in sources:
        text, count = re.subn(rf"(?<![\w-]){re.escape(name)}(?![\w-])", " ", text)
        question.sources += [name] * bool(count)
    subjects, labels, question.subjects = (
        [each for each in some if each.source in (question.sources or sources)]
        for some in (subjects, labels, question.subjects)
    )
    for clause in CLAUSES.split(text)[::2]:
        _read_clause(question, clause, subjects, labels)

    sounds = {plain(each.title) for each in question.subjects if each.kind == "sound"}
    # A smoke alarm may raise an alert without being taken for the sound of that name.
    alike = {plain(each.alike) for each in question.subjects if each.kind == "sound"}
    (question.subjects if "alerts" in question.kinds else question.others).extend(
        each for each in labels if plain(each.title) in alike
    )
    question.subjects = [  # a category that is called like a sound would count it twice
        each for each in dict.fromkeys(question.subjects) if each.kind != "category" or plain(each.title) not in sounds
    ]
    question.others = [each for each in dict.fromkeys(question.others) if each not in question.subjects]
    return question


def _take_titles(question: Question, text: str, subjects: list[Subject]) -> str:
    """Titles that are more than one word come first, so that "morning alarm" is no time and "pots and pans" is one
    thing."""
    names = [each for each in subjects if each.named]
    titles = {plain(each.title) for each in subjects if each.title}
    for title in sorted((each for each in titles if each in text and not each.isalnum()), key=len, reverse=True):
        called = [each for each in subjects if title in (plain(each.title), plain(each.alike))]
        found = [each for each in called if each.named] or ([] if holding(words_of(title), names) else called)
        if found and words_of(title) != [title]:  # an emoji is a word like any other
            text, count = re.subn(rf"(?<!\w){re.escape(title)}s?(?!\w)", f" {TAKEN} ", text)
            question.subjects += found * count
            question.others += called * count
    return text


def _take_ids(question: Question, text: str, subjects: list[Subject]) -> str:
    for kind, id in BY_ID.findall(text):
        wanted = ("category" if kind == "category" else "sound", int(id))
        found = [each for each in subjects if each[:2] == wanted]
        question.subjects += found
        question.unknown += [] if found else ["{} {}".format(*wanted)]
    return BY_ID.sub(f" {TAKEN} ", text)


def _take_reserved(question: Question, text: str, subjects: list[Subject], sources: list[str]) -> str:
    """A name may be a word that means something else in a question, as "May" and "noise" do. It is the name if its
    clause asks for nothing else, and does not use it as a time or a place."""

    def is_reserved(word: str) -> bool:
        patterns = CALENDAR_WORD, ANY_KIND, NEGATION
        return word in FILLER or word in sources or any(pattern.fullmatch(word) for pattern in patterns)

    names = {plain(each.title) for each in subjects if each.named}
    clauses = CLAUSES.split(text)
    for place, clause in enumerate(clauses):
        rest = [word for word in words_of(clause) if not is_reserved(word) and not is_verb(word)]
        if TAKEN in clause or related(rest, subjects, loosely=False):
            continue
        for word in re.finditer(r"\w+", clause):
            if word[0] in names and is_reserved(word[0]):
                before, after = "".join(clauses[:place]) + clause[: word.start()], clause[word.end() :]
                second_end = re.search(r"\bbetween .*and $", before)
                if not (BEFORE_A_TIME.search(before) or AFTER_A_TIME.match(after) or second_end):
                    question.subjects += [each for each in subjects if each.named and plain(each.title) == word[0]]
                    clauses[place] = f"{clause[: word.start()]} {TAKEN} {after}"
                    break
    return "".join(clauses)


def _read_clause(question: Question, clause: str, subjects: list[Subject], labels: list[Subject]) -> None:
    if not (words := [word for word in words_of(clause) if word not in FILLER]):
        return
    if TAKEN not in clause:
        names, unnamed = ([each for each in subjects if each.named is wanted] for wanted in (True, False))
        found = matching(words, names) or matching(words, unnamed)
        found += matching(words, labels) if "alerts" in question.kinds or not found else []
        sure = any(each.named for each in found)
        question.others += related(words, unnamed if sure else names + unnamed, loosely=not sure)
        phrase = " ".join(naming(words))
        # A word that stands before a title may name another thing, as in "back door".
        if not (found and (holding(words, found) or related(naming(words)[:1], found, loosely=False))):
            if guessed := [each for each in found if each.named] or closest(words, names):
                question.guesses[phrase] = guessed
                question.subjects += guessed
            else:
                question.unknown.append(phrase)
            return
        question.subjects += found
        if holding(words, found):
            return
    # A time or a place that was not understood must not vanish without a word.
    question.unread += [
        word for word in words if not is_verb(word) and not related([word], question.subjects, loosely=False)
    ]
