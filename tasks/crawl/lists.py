"""Reading one list page by page: a keyword's posts, or an account's followers or posts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...artifacts.outcomes import InputError, RiskweaveError
from ..ingest.forgotten import Forgotten
from .journal import Journal, Position
from .platform import Entry, Gone, Incomplete, Page, Person, Platform, Refused

_MOST_EMPTY_PAGES = 20
# So many accounts that fail in a row point to a fault of the caller's or the platform's.
_MOST_FAILURES = 10


@dataclass
class ListReader:
    """Reads lists of one `kind` into the journal, each up to `limit` entries a round."""

    journal: Journal
    platform: Platform
    forgotten: Forgotten
    kind: str
    limit: int
    added: int = 0
    closed: set[str] = field(default_factory=set)
    failures: dict[str, RiskweaveError] = field(default_factory=dict)

    def read_all(self, subjects: list[tuple[str, str]]) -> None:
        """Read what is new in each list. One that fails is passed over, unless all do."""
        in_a_row = 0
        for subject, key in subjects:
            try:
                self._read_pages(subject, key)
            except Gone:
                self._remove(subject)
                self.journal.commit()
            except (Refused, Incomplete) as error:
                self.failures[subject] = error
            in_a_row = in_a_row + 1 if subject in self.failures else 0
            if self.kind != "search" and in_a_row == min(len(subjects), _MOST_FAILURES):
                raise self.failures[subject]
        if subjects and len(self.failures) == len(subjects):
            causes = (f"{word!r}, as {error}" for word, error in self.failures.items())
            raise InputError(f"no keyword could be searched: {'; '.join(causes)}")

    def _read_pages(self, subject: str, key: str) -> None:
        fetch: Callable[..., Page] = getattr(self.platform, self.kind)
        at, restarted, empty = self._start(subject), False, 0
        while not at.done and at.count < self.limit:
            try:
                page = fetch(key, at.since, at.cursor, self._page_size(at))
            except Refused:
                if at.cursor is None:
                    raise
                if restarted:  # a fresh cursor is refused too: the platform lists no further
                    self.journal.save_position(self.kind, subject, replace(at, done=True))
                    raise
                at, restarted = self._restart(at), True
                continue
            empty = 0 if page.entries else empty + 1
            ended = page.cursor in (None, "", at.cursor) or empty > _MOST_EMPTY_PAGES
            done = ended or self._reaches_known(subject, page, at.since)
            at = self._store(subject, page, at)
            at = replace(at, cursor=None if done else page.cursor, done=done)
            self.journal.save_position(self.kind, subject, at)

    def _start(self, subject: str) -> Position:
        """A list that was cut off goes on, even in a later round, so that it has no gap."""
        this, at = self.journal.fact("round"), self.journal.position(self.kind, subject)
        if at.round != this and (at.done or at.count >= self.limit):
            return Position(this, since=at.newest or at.since)
        return replace(at, round=this)

    def _restart(self, at: Position) -> Position:
        """The top of a list whose cursor has expired. Followers stored since must not end it."""
        since = None if self.kind == "followers" else at.since
        return Position(at.round, since=since, newest=at.newest)

    def _page_size(self, at: Position) -> int:
        """A list that was read before may hold nothing new, so its pages start small and grow."""
        room = self.limit - at.count
        return min(room, 2 + 2 * at.count) if at.since else room

    def _reaches_known(self, subject: str, page: Page, since: str | None) -> bool:
        """Whether the page ends among entries that an earlier round has read."""
        if not (since and page.entries):
            return False
        if self.kind != "followers":
            return self.platform.order(page.entries[-1].mark) < self.platform.order(since)
        followers = [entry.person.id for entry in page.entries if self._is_allowed(entry.person)]
        return bool(followers) and self.journal.follows(followers[-1], subject)

    def _store(self, subject: str, page: Page, at: Position) -> Position:
        people = (p for entry in page.entries for p in (entry.person, entry.reposted) if p)
        closed = {person.id for person in people if not self._is_allowed(person)}
        if self.kind != "search" and subject in closed:
            raise Gone
        for user in closed:
            self._remove(user)
        entries = page.entries[: self.limit - at.count]
        allowed = [
            entry
            for entry in entries
            if entry.person.id not in closed
            and not (entry.reposted and entry.reposted.id in closed)
        ]
        for entry in allowed:
            self._add(subject, entry)
        if self.kind == "followers":  # a mark is an id, which is not kept of a closed account
            newest = at.newest or next((entry.mark for entry in allowed), None)
        else:
            marks = filter(None, [at.since, at.newest, *(entry.mark for entry in entries)])
            newest = max(marks, key=self.platform.order, default=None)
        return replace(at, count=at.count + len(entries), newest=newest)

    def _add(self, subject: str, entry: Entry) -> None:
        if self.kind == "followers":
            self.added += self.journal.add_follower(entry.person, subject)
        else:
            self.added += self.journal.add_post(entry, author=self.kind == "search")

    def _remove(self, user: str) -> None:
        self.journal.remove(user)
        self.closed.add(user)

    def _is_allowed(self, person: Person) -> bool:
        return person.open and not any(map(self.forgotten.has, {person.id, person.alias} - {""}))
