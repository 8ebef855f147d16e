"""Corrupt files are read or rejected without a crash. STEELYARD_FUZZ_ROUNDS sets the rounds."""

import contextlib
import gzip
import os
import random

import orjson
import pytest

from steelyard.app.banks.file_validation import load_bank
from steelyard.errors import SteelyardError
from steelyard.formats.responses.response_reader import read_responses
from tests.formats import samples

ROUNDS = int(os.environ.get("STEELYARD_FUZZ_ROUNDS", 150))
STEM = '<p style="font-weight:bold">A <img src="@@PLUGINFILE@@/a.png"><a href="x">b</a></p>'
NUMERIC = '<answer fraction="100"><text>1</text><tolerance>0.5</tolerance></answer>'
SEEDS = {
    "table": "id,model,a,b,step1,step2,tags,feature:n\nq1,,1,0,,,x:y,1\nq2,grm,1,,0,1,,2\n",
    "export": 'b,content,exact_json\n1,"{""type"":""text"",""stem"":""s"",""key"":""k""}",{}\n',
    "sheet questions": "id,question,option a,option b,key\nq,Why?,x,y,a\n",
    "mirt": '"","a1","ak0","ak1","d0","d1"\n"q",1,0,1,0,2\n',
    "mod2values": "item,class,name,value\nq,dich,a1,1\nq,dich,d,1\nG,GroupPars,COV_11,2\n",
    "tam": ",xsi,se.xsi\nq_Cat1,1,0.1\nq_Cat2,2,0.1\n",
    "catquiz": 'componentid;status;model;label;json\n0;4;pcm;q;{"intercepts": {"0": 0, "1": 1}}\n',
    "flexmirt": "1\tq\t1\t1\t1\t2\t0.0\t1.0\t2.0\n0\tG\t1\t1\t0\t0.0\t1.0\n",
    "winsteps": samples.WINSTEPS,
    "json": '{"items": [{"id": "q", "b": 1, "tags": {"x": "y"}}], "metric": 1}',
    "gift": samples.GIFT,
    "aiken": samples.AIKEN,
    "moodle": samples.build_moodle_quiz(
        samples.build_moodle_question("q", STEM, files=samples.build_moodle_file("a.png")),
        samples.build_moodle_question("n", kind="numerical", body=NUMERIC),
    ),
    "qti": samples.build_qti_item(),
    "canvas": samples.CANVAS,
    "package": samples.build_qti_package(
        {"i.xml": samples.build_qti_item(), "u.xml": samples.build_usage_data(("i1", "B-Parm", 1))}
    ),
    "xlsx": samples.build_workbook(Items=[["id", "b", "c"], ["q1", 1, 0], [2, 0, 0]]),
    "matrix": "person,q1,q2,group\na,1,0,x\nb,,1,y\nc,0,0,x\n",
    "log": "user,item,correct,seconds\na,q,1,1.5\nb,q,0,2\n",
}
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b"\x00\xff\n\r\t ,;\"'{}[]<>&\\=~#:%-.09"),
    *b"NaN 1e308 1e999 -1 NA null [] {} 99999999999 \xef\xbb\xbf \xc2\xb2 <![CDATA[".split(),
]


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 5, 30, 1000])
        copy_start = rng.randrange(len(data) + 1)
        patch = rng.choice([b"", rng.choice(MUTATION_TOKENS), data[copy_start : copy_start + 20]])
        data = data[:start] + patch + data[end:]
    return data


def mutate_seed(seed, rng):
    if isinstance(seed, str):
        data = mutate_bytes(seed.encode(), rng)
        return mutate_bytes(gzip.compress(data, mtime=0), rng) if rng.random() < 0.02 else data
    if rng.random() < 0.3:
        return mutate_bytes(seed, rng)
    files = samples.extract_zip(seed)
    name = rng.choice(sorted(files))
    return samples.build_zip(files | {name: mutate_bytes(files[name], rng)})


@pytest.mark.parametrize("name", SEEDS)
def test_corrupt_file_is_read_or_rejected(name):
    rng, accepted_count = random.Random(name), 0
    for _ in range(ROUNDS):
        data = mutate_seed(SEEDS[name], rng)
        with contextlib.suppress(SteelyardError):
            if name in ("matrix", "log"):
                assert read_responses(data).score.min() >= 0
            else:
                bank = load_bank(data, {"model": "pcm"})
                assert orjson.loads(orjson.dumps([bank.items, bank.report()]))[0] == bank.items
            accepted_count += 1
    assert 0 < accepted_count < ROUNDS
