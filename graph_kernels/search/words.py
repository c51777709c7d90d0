"""What counts as a word: without case, accents or English endings, and in scripts without spaces too."""

import re
import unicodedata
from collections.abc import Iterator

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana and Han; also Hangul, whose words carry their particles.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
# Their vowels are marks, which `\w` leaves out.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_RUN = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[{_INDIC}])+)")
# Accents, Hebrew and Arabic vowel points, and characters that do not show.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\xad\u200c\u200d\ufeff]")
_WITHOUT_STROKE = str.maketrans("øØłŁđĐ\u0131\u2019", "oOlLdDi'")
HUMP = "[a-z][A-Z]"
_BEFORE_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")

_STOP_WORDS = (
    "a about an and are as at be been but by can did do does for from had has have how if in into is it its "
    "no not of on or s such that the their then there these they this to was were what when where which who "
    "whom why will with"
)


def stems(words: list[str]) -> list[str]:
    # A stemmer is cheap to make, and unsafe to share between threads.
    stemmed: list[str] = Stemmer.Stemmer("english", 0).stemWords(words)
    return stemmed


def folded(text: str) -> str:
    """Equal for names that differ only in case, accents or spacing."""
    return " ".join(_unaccented(text).casefold().replace("_", " ").split())


def words_of(text: str) -> Iterator[str]:
    """A word in camel case also gives its parts; a run without spaces, each character and each pair."""
    for unspaced, word in _RUN.findall(_unaccented(text)):
        if unspaced:
            yield from unspaced
            yield from map(str.__add__, unspaced, unspaced[1:])
        else:
            yield word.casefold()
            if len(parts := _BEFORE_HUMP.split(word)) > 1:
                yield from map(str.casefold, parts)


def query_terms(query: str) -> list[str]:
    """Distinct, and without the commonest English words unless there are no others."""
    words = list(words_of(query))
    stop_words = _STOP_WORDS.split()
    return list(dict.fromkeys(stems([word for word in words if word not in stop_words] or words)))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_WITHOUT_STROKE)
