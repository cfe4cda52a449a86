"""Embeds sentences with all-MiniLM-L6-v2, without and with the preload, and compares.

Usage: embeddings.py LIB.so [ROUNDS]
Prints the largest difference and the best time of each side. Downloads the model on first use.
"""

import json
import os
import subprocess
import sys
import time

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-5
SUBJECTS = ["The old board", "A small robot", "This library", "Our nightly job"]
DEEDS = ["multiplies matrices", "crashed after a fork", "reads its camera", "ran out of memory"]
ENDINGS = ["again.", "while the rest of the program waited patiently for an answer."]
SENTENCES = [f"{a} {b} {c}" for a in SUBJECTS for b in DEEDS for c in ENDINGS]
BATCHES = {"1 sentence": SENTENCES[1:2], f"{len(SENTENCES)} sentences": SENTENCES}


def measure(repeats):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()
    results = {}
    for name, sentences in BATCHES.items():
        tokens = tokenizer(sentences, padding=True, return_tensors="pt")
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            with torch.inference_mode():
                states = model(**tokens).last_hidden_state
            times.append(time.perf_counter() - start)
        pooled = (states * tokens["attention_mask"][..., None]).sum(1)
        results[name] = min(times), torch.nn.functional.normalize(pooled).flatten().tolist()
    return results


def in_child(**settings):
    command = [sys.executable, __file__, "--measure"]
    child = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True)
    if child.returncode:
        sys.exit(child.stderr)
    return json.loads(child.stdout), child.stderr


def compare(library, rounds):
    plain, ours = [], []
    for _ in range(rounds):
        plain.append(in_child()[0])
        results, said = in_child(LD_PRELOAD=library, KEELBLAS_VERBOSE="1")
        assert " kernels, " in said, "torch never called keelblas"
        ours.append(results)
    for name in BATCHES:
        difference = max(abs(x - y) for x, y in zip(plain[0][name][1], ours[0][name][1]))
        before, after = (1e3 * min(run[name][0] for run in side) for side in (plain, ours))
        print(f"{name}: {before:.1f} ms, preloaded {after:.1f} ms; differs by {difference:.1e}")
        assert difference < TOLERANCE


if sys.argv[1:] == ["--measure"]:
    print(json.dumps(measure(repeats=20)))
elif len(sys.argv) in (2, 3):
    compare(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
else:
    sys.exit(__doc__)
