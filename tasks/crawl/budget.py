"""The limit on how much one command may fetch."""

from dataclasses import dataclass

from .platform import CrawlParams


class BudgetSpent(Exception):
    """The next request could cost more than is left."""


@dataclass
class Budget:
    """Counts every post and account that the platform returns, whether or not it is kept."""

    left: int

    def page_size(self, wanted: int, largest: int, smallest: int = 1, cost: int = 1) -> int:
        """The size to ask for, if each entry of the page may cost up to `cost` items."""
        if (affordable := self.left // cost) < smallest:
            raise BudgetSpent
        return max(min(wanted, largest, affordable), smallest)

    def spend(self, items: int) -> None:
        self.left -= items


def describe_budget(params: CrawlParams) -> str:
    posts = len(params.keywords) * params.posts_per_keyword
    return (
        f"This crawl stops before it has fetched more than {params.budget:,} posts and accounts "
        f"(--budget). Its settings allow {posts:,} posts from the search, up to "
        f"{params.followers:,} followers of each author, and {params.recent_posts:,} posts of each "
        "kept user." + " X charges for every post and account." * (params.platform == "x")
    )
