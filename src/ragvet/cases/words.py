"""The content words of English and Korean text, in a form that survives inflection."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about above according additionally after again all along also although am an and any are as at
        based be because been before being below between both but by can could did do does doing done during
        each either etc finally first following for from further furthermore generally given had has have
        having he her here hers him his how however i if in include includes including indeed instead into is
        it its itself just lastly like ll may me mentioned mentions meanwhile might more moreover most much
        must my next of on once one or other others our out over overall own passage passages per please
        provided re s shall she should since so some specifically still such t than that the their them then
        there therefore these they this those though through thus to too typically under up upon us using
        usually ve very via was we well were what when where whether which while who whom whose why will with
        within would yes yet you your article context document documents text information
        그 이 저 것 수 등 및 또 또한 그리고 그러나 하지만 따라서 있 하 되 때 경우 대한 대해 위해 위한 통해 따르면
        네 예 고객 저희 해당 무엇 어떻게 얼마 언제 어디 누구 몇 어떤 합니다 됩니다 입니다 있습니다 한다 된다 있다
        하는 되는 있는 할 될 주세요 드립니다 있어요 해요 돼요 문서""",
    )
)
_TOKEN = re.compile(r"[가-힣]+|\d+(?:[.,]\d+)*|[぀-ヿ一-鿿]+|[^\W\d_가-힣぀-ヿ一-鿿]+")
_KOREAN_ENDING = re.compile(
    r"(?<=.)(?:"
    r"(?:하|되|이|했|됐|였|하였|되었|이었|었|았|하시|하셔|하실|되어|드리|드려|드릴|해|돼)?"
    r"(?:습니다|습니까|나요|세요|어요|아요|에요|예요|으며|으면|지만|는데|어야|도록|는가|려면)"
    r"|(?:합|됩|입|드립|립)니[다까]|인가요?"
    r"|(?:하|되|했|됐|였|하였|되었|이었|었|았|이|하시|하셔|해|돼)(?:다|고|며|면|여|야|요|기|는|던|지|어|서)"
    r"|[한된]다|하실|(?<=..)[한된할될인]"
    r"|님?(?:에서|에게|으로|로|에|까지|부터|보다|처럼|마다|께서|와|과)?(?:은|는|이|가|을|를|의|도|만|서)?"
    r")$"
)
_stemmers = threading.local()


def terms(text: str) -> list[str]:
    """Stems of content words, in order. Korean stems become syllable pairs, as spacing in compounds varies."""
    return [term for word in words(text) for term in _terms_of(word)]


def words(text: str) -> list[str]:
    """Every word and number, in lower case."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def is_korean(text: str) -> bool:
    """Korean technical prose is full of Latin letters, so a tenth of Hangul is enough."""
    letters = [letter for letter in text if letter.isalpha()]
    return sum("가" <= letter <= "힣" for letter in letters) > len(letters) / 10


def squeeze(text: str) -> str:
    """Text without case, spacing or punctuation, for asking whether one text quotes another."""
    return "".join(words(text))


@lru_cache(maxsize=200_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if word in _STOP_WORDS:
        return ()
    if word[0].isdigit():
        return (word.replace(",", ""),)
    if word[0] < "぀":
        if not hasattr(_stemmers, "english"):  # A stemmer must not be shared between threads.
            _stemmers.english = Stemmer.Stemmer("english")
        plain = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
        return (_stemmers.english.stemWord(plain),)
    stem = _KOREAN_ENDING.sub("", word, count=1)
    if stem in _STOP_WORDS:
        return ()
    return tuple(stem[index : index + 2] for index in range(max(len(stem) - 1, 1)))
