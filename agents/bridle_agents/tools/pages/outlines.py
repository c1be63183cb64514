"""The subjects that other pages give a heading to, and ours does not."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import clip, without_empty
from bridle_agents.tools.pages.reading import unread_part
from bridle_agents.tools.pages.words import terms
from bridle_agents.tools.urls import Url, page_address
from bridle_infra.outbound import Outbound
from bridle_infra.web.articles import Article
from bridle_infra.web.pages import fetch_article

_HEADINGS_READ = 100
_TOPICS_SHOWN = 20
_FURNITURE = terms(
    "introduction conclusion summary final thoughts table contents related posts articles read more share "
    "comments leave reply author subscribe newsletter key takeaways recent popular also like may"
)


@dataclass
class _Topic:
    heading: str
    terms: frozenset[str]
    pages: set[str] = field(default_factory=set)


@tool(max_calls=10, fetches=("others", "url"))
async def find_outline_gaps(
    run: Run,
    others: Annotated[list[Url], Field(min_length=1, max_length=8), "Competing pages on the subject."],
    url: Annotated[Url | None, "Our page. Leave it out to brief a new one."] = None,
) -> dict[str, object]:
    """Compare article outlines for a content brief: what do competing pages cover that ours misses?"""
    outbound, own_url = run.use(Outbound), page_address(url) if url else None
    wanted = [each for each in dict.fromkeys(map(page_address, others)) if each != own_url]
    own = (await fetch_article(outbound, own_url))[1] if own_url else None
    if own and not own.blocks:
        raise ToolError("Our page's HTML holds no text. Scripts may supply it, and none are run.")
    results = dict(
        zip(wanted, await asyncio.gather(*(_read(outbound, each) for each in wanted)), strict=True)
    )
    read = {each: result for each, result in results.items() if isinstance(result, Article)}
    skipped = [f"{each}: {result}" for each, result in results.items() if isinstance(result, str)]
    if not read:
        raise ToolError(" ".join(["No other page could be read.", *skipped]))
    return {**await asyncio.to_thread(_compare, own, read), **without_empty(skipped=skipped)}


async def _read(outbound: Outbound, url: str) -> Article | str:
    try:
        page, article = await fetch_article(outbound, url)
    except ToolError as error:
        return error.message
    return article if article.blocks else unread_part(page, article)


def _compare(own: Article | None, others: dict[str, Article]) -> dict[str, object]:
    # Words that most titles share are the subject itself, so they tell no two sections apart.
    articles = [*others.values(), *([own] if own else [])]
    in_titles = Counter(term for article in articles for term in terms(article.title))
    subject = {term for term, count in in_titles.items() if count > max(1, len(articles) / 2)}
    topics: list[_Topic] = []
    for url, article in others.items():
        for heading in _outline(article):
            if (words := terms(heading) - subject) - _FURNITURE:
                topic = next((each for each in topics if _alike(each.terms, words)), None)
                if topic is None:
                    topics.append(topic := _Topic(heading, words))
                topic.pages.add(url)
    topics.sort(key=lambda topic: -len(topic.pages))
    pages = {url: {"title": clip(each.title), "words": each.words} for url, each in others.items()}
    if own is None:
        return {"pages": pages, "topics": _shown(topics)}
    headings = [terms(heading) - subject for heading in _outline(own, deepest=6)]
    passages = [terms(block.text) for block in own.blocks]
    gaps = [each for each in topics if not any(_alike(each.terms, words) for words in headings)]
    passing = [each for each in gaps if any(each.terms <= words for words in passages)]
    return {
        "pages": pages,
        "our_words": own.words,
        "our_outline": [clip(heading) for heading in _outline(own)[:30]],
        "topics_covered": len(topics) - len(gaps),
        "missing": _shown([each for each in gaps if each not in passing]),
        "mentioned_without_a_heading": _shown(passing),
    }


def _outline(article: Article, deepest: int = 3) -> list[str]:
    return [block.text[:300] for block in article.blocks if 2 <= block.level <= deepest][:_HEADINGS_READ]


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    """Dice's coefficient, at a bar that one shared word of two does not reach."""
    return 2 * len(one & other) >= 0.6 * (len(one) + len(other))


def _shown(topics: list[_Topic]) -> list[dict[str, object]]:
    more: list[dict[str, object]] = (
        [{"more": len(topics) - _TOPICS_SHOWN}] if len(topics) > _TOPICS_SHOWN else []
    )
    return [
        *({"topic": clip(each.heading), "pages": len(each.pages)} for each in topics[:_TOPICS_SHOWN]),
        *more,
    ]
