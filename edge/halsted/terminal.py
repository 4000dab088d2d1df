"""Words from files and from other machines, which must not steer the terminal."""


def printable(text: str, *, keep: str = "") -> str:
    return "".join(letter if letter.isprintable() or letter in keep else "?" for letter in text)
