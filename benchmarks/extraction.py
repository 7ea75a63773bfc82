"""The floor of a study from files: their text alone, on every core. Usage: python extraction.py FOLDER"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from fairrank.sources.documents.extract import extract


def characters_in(file: Path) -> int:
    return len(extract(file.name, file.read_bytes()).text or "")


if __name__ == "__main__":
    with ProcessPoolExecutor() as processes:
        print(sum(processes.map(characters_in, Path(sys.argv[1]).iterdir(), chunksize=500)), "characters")
