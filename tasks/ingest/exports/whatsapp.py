"""WhatsApp's exported chats. Android and iOS write them differently, as does each locale.

31/01/2024, 14:30 - Ann: hello            Android
[1/31/24, 2:30:05 PM] Ann: hello          iOS
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ..forgotten import as_mention
from .chats import CHAT, SYSTEM_MESSAGE, Chat, digest
from .items import Item, Record, post

NAME = "WhatsApp"
_STARTS_WITHIN = 5  # lines

_MORNING = r"a\.?[ ?]?m\.?|vorm\.|f\.?m\.?|ap\.|ÖÖ|SA|PG|π\.μ\.|ص|上午|凌晨|清晨|早上|午前|오전"
_MORNING += (
    r"|morgens|vormittags|nachts|in the morning|da (?:manhã|madrugada)|de la (?:mañana|madrugada)"
)
_EVENING = r"p\.?[ ?]?m\.?|nachm\.|e\.?m\.?|ip\.|ÖS|CH|PTG|μ\.μ\.|م|下午|中午|傍晚|晚上|午後|오후"
_EVENING += (
    r"|mittags|nachmittags|abends|in the (?:afternoon|evening)|d(?:a|e la) (?:tarde|noite|noche)"
)
_HALF = f"(?i:{_MORNING}|{_EVENING})"
_TIME = (
    r"(?P<date>\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4})\.?(?: ?г\.)?[,،]? (?:(?:klo|kl\.|à|às|a las) )?"
    rf"(?:(?P<before>{_HALF}) ?)?(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d))?(?:[ ?]?(?P<after>{_HALF}))?"
)
# The last is iOS's until 2017. In a Windows code page, a narrow space or a direction mark is a "?".
_LAYOUTS = [
    re.compile(rf"\??{form}") for form in (rf"\[{_TIME}\] ", rf"{_TIME} [-–] ", rf"{_TIME}: ")
]
_is_evening = re.compile(_EVENING, re.IGNORECASE).fullmatch
_is_log_line = re.compile(r"\[?(DEBUG|INFO|WARN(ING)?|ERROR)\b").match

# iOS puts a direction mark before whatever WhatsApp itself wrote.
_MARKS = "\u200e\u200f"
_PLAIN = str.maketrans("\u00a0\u202f\u2011", "  -", _MARKS + "\u202a\u202b\u202c\ufeff")
_is_notice = re.compile(
    r"Messages (and calls|to this \w+) are .*end-to-end encrypt.*|This message was deleted\.?"
    r"|You deleted this message\.?|Waiting for this message|Missed (voice|video) call|null"
    r"|Diese Nachricht wurde gelöscht\.?|Du hast diese Nachricht gelöscht\.?"
    r"|Se eliminó este mensaje\.?|Eliminaste este mensaje\.?|Mensagem apagada"
    r"|Ce message a été supprimé\.?|Questo messaggio è stato eliminato\.?"
    r"|Pesan ini (telah )?dihapus"
).fullmatch
# What stands for a picture, a file or a place, and the note on an edited message.
_PLACEHOLDER = re.compile(
    r"^<[^<>\n]{0,20}(?:m[eéí]di[aey]|omitted|медиа|الوسائط|מדיה|मीडिया|メディア|미디어|媒体|媒體)"
    r"[^<>\n]{0,20}>"
    r"|^(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|^[A-Z]{3}-\d{8}-WA\d+\.\w* \([^()\n]+\)|^.{1,200}\.\w{2,4} \(file attached\)"
    r"|<[^<>:\n]{1,20}: ?\d{8}-[^<>\n]+>"
    r"|^[\w ]{1,20}: https://maps\.google\.com/\?q=[\d.,-]+$"
    r"|<[^<>\n]{0,30}(?:edit(?:ed|ó|ada)|bearbeitet|modifi(?:é|cato)|diedit|изменено)[^<>\n]{0,20}>$",
    re.IGNORECASE,
)
_MENTION = re.compile("@\u2068([^\u2069\n]+)\u2069")


def split_messages(lines: Iterable[str], file_name: str) -> Iterator[tuple[int, Record]]:
    """Yield each message with its first line, or nothing if the lines are no chat."""
    chat, layout = Chat(file_name), None
    start = 0
    record: Record = {}
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r\n")
        plain = line if line.isascii() else line.translate(_PLAIN)
        layout = layout or _find_layout(plain)
        if layout and (time := layout.match(plain)):
            if record:
                yield start, record
            rest = _skip_visible(line, time.end())
            marked = line.startswith((*_MARKS, "?"))
            start, record = number, {CHAT: chat, "<time>": time, "marked": marked, "lines": [rest]}
        elif record:
            record["lines"].append(line)
        elif number >= _STARTS_WITHIN:
            return
    if record:
        yield start, record


def recognises(record: Record) -> bool:
    return "<time>" in record


def read(record: Record) -> Iterator[Item]:
    """A chat has no id, so it is known by how it begins. Users go by the name shown."""
    chat: Chat = record[CHAT]
    first, *more = record["lines"]
    time = _spell_time(record["<time>"])
    if not chat.id:
        chat.about["start"] = digest(chat.about.get("start", ""), time, first.translate(_PLAIN))
    name, colon, text = f"{first} ".partition(": ")
    text = "\n".join([text[:-1], *more]).rstrip()
    # A colon in a notice on Android is inside the quoted name of the group.
    if not colon or sum(map(name.count, '"“”„«»')) % 2:
        yield SYSTEM_MESSAGE
        return
    words = _own_words(text, record["marked"])
    if words is None:
        yield SYSTEM_MESSAGE
        return
    chat.id = chat.id or chat.about["start"]
    author = _user(name)
    # Someone who is not a contact is shown as +49 151 234, and mentioned as @49151234.
    yield from chat.new_account(author, re.sub(r"\D", "", author) if author[0] == "+" else author)
    ties = [("mention", _user(other)) for other in _MENTION.findall(words)]
    if ties:
        words = _MENTION.sub(lambda found: "@" + as_mention(_user(found[1])), words)
    post_id = chat.make_post_id(time, author, words)
    yield from post(author, words, post_id, time, ties, thread_id=chat.id)


def _find_layout(line: str) -> re.Pattern[str] | None:
    for layout in _LAYOUTS:
        if (time := layout.match(line)) and not _is_log_line(line, time.end()):
            return layout
    return None


def _skip_visible(line: str, count: int) -> str:
    """Return what follows the first `count` characters that `_PLAIN` keeps."""
    if line[:count].isascii():
        return line[count:]
    kept = (at for at, letter in enumerate(line, 1) if _PLAIN.get(ord(letter), letter))
    return line[next(at for seen, at in enumerate(kept, 1) if seen == count) :]


def _own_words(text: str, marked: bool) -> str | None:
    """Return what the sender wrote, or None for a notice. `marked` lines carry a file on iOS."""
    plain = text if text.isascii() else text.translate(dict.fromkeys(map(ord, _MARKS)))
    words, placeholders = _PLACEHOLDER.subn("", plain)
    if marked and not placeholders and "\u200e" in text:
        words = text.rpartition("\u200e")[0].replace("\u200e", "")
    elif _is_notice(plain) or (text.startswith("\u200e") and not placeholders and "\n" not in text):
        return None
    return words.strip()


def _user(name: str) -> str:
    """A tilde marks the name that someone who is not a contact chose."""
    return name.translate(_PLAIN).removeprefix("~").strip()


def _spell_time(time: re.Match[str]) -> str:
    """Spell a time with 24 hours. Which of day and month is first, the whole column will show."""
    hour, date = int(time["hour"]), time["date"].replace(" ", "")
    if half := time["before"] or time["after"]:
        late = _is_evening(half) or (half == "nachts" and 6 < hour < 12)
        hour = hour % 12 + (12 if late else 0)
    if date[:4].isdigit():
        date = "-".join(part.zfill(2) for part in re.split("[./-]", date))
    spelt = f"{date} {hour:02}:{time['minute']}:{time['second'] or '00'}"
    return spelt if spelt.isascii() else "".join(str(unicodedata.digit(c, c)) for c in spelt)
