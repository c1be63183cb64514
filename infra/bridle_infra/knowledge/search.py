"""Finds the passages that answer a question: by its words and, with an embedding model, by its meaning."""

import asyncio
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from bridle import RunError
from bridle_infra.knowledge.probes import Term, probes_for
from bridle_infra.knowledge.ranking import Scores, best_by_words, blend
from bridle_infra.knowledge.terms import Lexicon
from bridle_infra.store.knowledge import Found, Knowledge

_CONSIDERED = 100
LONGEST_QUESTION = 1000
_EMPTY = "The knowledge base is empty. Add files or web pages with POST /v1/knowledge/documents."
_NOT_YET = "Only words were matched in the documents that are not embedded yet ({}). See GET /v1/knowledge."
_OTHER_SIZE = (
    "Only words were matched, since no stored vector fits the embedding model's. If another model now "
    "answers to its name, save the provider under a new name and route to that."
)


class Embedder(Protocol):
    """A tenant's embedding model. Each member may raise `RunError`."""

    @property
    def space(self) -> str:
        """Vectors can be compared only within one."""

    async def question(self, text: str) -> Sequence[float]: ...


class Results(NamedTuple):
    """`note` says why the results are less than they could be."""

    passages: list[Found]
    mode: Literal["full_text", "hybrid"]
    note: str | None = None


class KnowledgeBase:
    """Tools get it with `run.use(KnowledgeBase)`."""

    def __init__(self, store: Knowledge, embedder: Embedder | None) -> None:
        self._store, self._embedder = store, embedder

    async def search(self, question: str, limit: int) -> Results:
        lexicon, question = Lexicon(self._store.tenant_id), question[:LONGEST_QUESTION]
        markers = lexicon.markers()
        sizes = await self._store.index.frequencies(list(markers))
        if not sizes:
            return Results([], "full_text", _EMPTY)
        words = self._by_words(lexicon, question, [markers[each] for each in sizes], sum(sizes.values()))
        if self._embedder is None or not question.strip():
            return Results(await self._best(await words, limit), "full_text")
        by_words, (by_meaning, note) = await asyncio.gather(words, self._by_meaning(self._embedder, question))
        found = await self._best(blend(by_words, by_meaning), limit)
        return Results(found, "hybrid" if by_meaning else "full_text", note)

    async def _by_words(self, lexicon: Lexicon, question: str, languages: list[str], total: int) -> Scores:
        index, words = self._store.index, lexicon.of_question(question, languages)
        counts = await index.frequencies([each for word in words for each in word.tokens + word.in_heading])
        terms = [
            Term(
                tokens,
                [token for token in word.in_heading if token in counts],
                word.weight,
                sum(counts[token] for token in tokens),
            )
            for word in words
            if (tokens := [token for token in word.tokens if token in counts])
        ]
        if not terms:
            return {}
        candidates = await index.candidates(probes_for(terms, total))
        return await asyncio.to_thread(best_by_words, candidates, terms, total, _CONSIDERED)

    async def _by_meaning(self, embedder: Embedder, question: str) -> tuple[Scores, str | None]:
        try:
            space, vector = embedder.space, await embedder.question(question)
        except RunError as error:
            return {}, f"Only words were matched, since the embedding model failed. {error.message}"
        progress = await self._store.vectors.progress(space)
        scores = await self._store.index.nearest(space, vector, _CONSIDERED, progress)
        if progress.waiting:
            return scores, _NOT_YET.format(progress.waiting)
        return scores, _OTHER_SIZE if progress.embedded and not scores else None

    async def _best(self, scores: Scores, limit: int) -> list[Found]:
        """A text that several documents repeat is given once."""
        ranked = sorted(scores, key=lambda number: (-round(scores[number], 6), number))
        distinct: dict[tuple[str | None, str], Found] = {}
        while ranked and len(distinct) < limit:
            for found in await self._store.passages.cited(ranked[: 2 * limit]):
                distinct.setdefault((found.heading, found.text), found)
            del ranked[: 2 * limit]
        return list(distinct.values())[:limit]
