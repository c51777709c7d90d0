"""Distinct, pronounceable names, and typos in them."""

import string

import numpy as np

_SYLLABLES = [
    consonant + vowel for consonant in "bcdfghjklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "an", "er")
]


def person_names(count, seed=0):
    random = np.random.default_rng(seed)

    def words(number, length):
        return ["".join(parts).title() for parts in random.choice(_SYLLABLES, (number, length)).tolist()]

    given, family = words(1000, 2) + words(2000, 3), words(count // 5 + 10, 3) + words(count // 20, 4)
    pairs = zip(*(random.integers(len(own), size=2 * count).tolist() for own in (given, family)), strict=True)
    return list(dict.fromkeys(f"{given[first]} {family[last]}" for first, last in pairs))[:count]


def with_typo(name, random):
    """One character is dropped, added, changed, or swapped with the next."""
    at, letter = random.randrange(len(name)), random.choice(string.ascii_lowercase)
    before, here, after = name[:at], name[at], name[at + 1 :]
    swapped = after[:1] + here + after[1:]
    typo = before + random.choice([after, letter + here + after, letter + after, swapped])
    return with_typo(name, random) if typo == name else typo
