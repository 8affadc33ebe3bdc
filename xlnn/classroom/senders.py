"""Who handed a file in, as far as its path tells. Course sites name a folder, or the start of a file, after them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate

from xlnn.classroom.student import Student, plain_words

LONGEST_NAME = 8  # in words
MOST_IN_ONE_FOLDER = 3  # problems. A folder that has more is the class's, even if it is called May
SHORTEST_NUMBER, SHORTEST_LOGIN = 5, 4  # a shorter one turns up by chance in dates and titles


def wrong_senders(students: Mapping[str, Student], files: Mapping[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each file that came from another student, with who that may be. Students and files are by their problem's id."""
    anywhere, whole_name = _spellings(students)
    problems_under: defaultdict[str, set[str]] = defaultdict(set)
    for file, problem in files.items():
        for folder in _folders(file):
            problems_under[folder].add(problem)
    for file, problem in files.items():
        for folder in _folders(file):
            if len(problems_under[folder]) <= MOST_IN_ONE_FOLDER:
                words = _words(folder.rpartition("/")[2].removesuffix(".zip"))
                if named := whole_name.get("".join(words), set()).union(*_named(words, anywhere)):
                    break
        else:  # only the first name counts, since the name under which it was issued follows
            named = next(_named(_words(file.rpartition("/")[2]), anywhere), set())
        if named and problem not in named:
            yield file, sorted(named)


def _spellings(students: Mapping[str, Student]) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """What stands for each student anywhere in a name, and what does so only as the whole name of a folder."""
    anywhere: defaultdict[str, set[str]] = defaultdict(set)
    whole_name: defaultdict[str, set[str]] = defaultdict(set)
    for problem, student in students.items():
        words = _words(re.sub(r" \(\d+\)$", "", student.name))
        for start, word in enumerate(words):
            if word.isalpha():  # the family name may come first or last
                anywhere["".join(words[start:] + words[:start])].add(problem)
                whole_name[word].add(problem)
        for login in filter(None, (student.id, *student.logins)):
            if len(login) >= (SHORTEST_NUMBER if login.isdecimal() else SHORTEST_LOGIN):
                anywhere["".join(_words(login))].add(problem)
            elif len(login) > 2:
                whole_name["".join(_words(login))].add(problem)
    return dict(anywhere), dict(whole_name)


def _named(words: list[str], spellings: dict[str, set[str]]) -> Iterator[set[str]]:
    """From left to right, the students that the words name. Ann Lee Wong is not Ann Lee."""
    start = 0
    while start < len(words):
        runs = list(accumulate(words[start : start + LONGEST_NAME]))
        if length := max((length for length, run in enumerate(runs, 1) if run in spellings), default=0):
            yield spellings[runs[length - 1]]
        start += length or 1


def _words(text: str) -> list[str]:
    """They are compared joined, as Canvas writes them. A number keeps its ends, so that 1 and 2 do not make 12."""
    return [f"<{word.lstrip('0')}>" if word.isdecimal() else word for word in plain_words(text)]


def _folders(file: str) -> list[str]:
    return list(accumulate(file.split("/")[:-1], lambda folder, name: f"{folder}/{name}"))
