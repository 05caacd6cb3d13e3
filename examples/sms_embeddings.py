"""Has spam crept into a stream of text messages? Compare their sentence embeddings.

    pip install huggingface-hub onnxruntime 'tokenizers>=1'
    python examples/sms_embeddings.py sms_spam.csv

The file has the columns `label` and `text` (Almeida, Gómez Hidalgo and Yamakami, 2011). The model,
all-MiniLM-L6-v2, is downloaded from the Hugging Face Hub.
"""

import csv
import random
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

import gramless as gl

MODEL = "Xenova/all-MiniLM-L6-v2"


def embed(texts: list[str]) -> np.ndarray:
    """The mean of each text's token vectors, at unit length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = []
    for text in texts:
        ids = np.array([tokenizer.encode(text, padding=None).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors.append(model.run(None, inputs)[0][0].mean(axis=0))
    return np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


def main(path: Path) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        messages = list(csv.DictReader(file))
    random.Random(0).shuffle(messages)
    ham, spam = ([m["text"] for m in messages if m["label"] == label] for label in ("ham", "spam"))

    # Three weeks of 800 messages. In the last, one in five is spam.
    weeks = ham[:800], ham[800:1600], ham[1600:2240] + spam[:160]
    first, second, third = map(embed, weeks)

    print("Week 2:", gl.compare(first, second, rng=0), sep="\n", end="\n\n")
    result = gl.compare(first, third, rng=0)
    print("Week 3:", result, "", "The messages least like week 1:", sep="\n")
    for row in result.typical_rows[1]:
        print("  spam" if row >= 640 else "  ham ", repr(weeks[2][row][:70]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
