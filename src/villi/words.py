"""Counts and lists, as messages spell them."""

from collections.abc import Iterable

MOST_NAMED = 4
MOST_BULLETS = 50


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str], most: int = MOST_NAMED) -> str:
    every = list(items)
    return ", ".join(every[:most]) + f" and {len(every) - most:,} more" * (len(every) > most)


def bulleted(items: Iterable[str], noun: str) -> str:
    """A heading that counts the items, and a line for each of the first."""
    every = [item.replace("\n", "\n  ") for item in items]
    shown = every[:MOST_BULLETS] + [f"and {len(every) - MOST_BULLETS:,} more"] * (len(every) > MOST_BULLETS)
    return "\n- ".join([f"{counted(len(every), noun)}:", *shown])
