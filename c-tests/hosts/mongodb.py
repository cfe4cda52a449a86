"""Starts a MongoDB server on a loopback port, inserts documents, and checks a sorted query.

Usage: mongodb.py WORDS...    such as: mongodb.py qemu-x86_64 -cpu Denverton bin/mongod
"""

import os
import socket
import subprocess
import sys
import tempfile
import time

import pymongo

COUNT = int(os.environ.get("DOCUMENTS", 5000))
documents = [{"_id": i, "x": i * 7919 % 10007 / 8, "name": f"name {i % 97}"} for i in range(COUNT)]
with socket.create_server(("127.0.0.1", 0)) as vacant:
    port = vacant.getsockname()[1]


def timed(what, work):
    began = time.monotonic()
    result = work()
    print(f"{what}: {time.monotonic() - began:.2f} s", flush=True)
    return result


def connect(server):
    while server.poll() is None:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.1)
            continue
        client = pymongo.MongoClient("127.0.0.1", port, serverSelectionTimeoutMS=300_000)
        client.admin.command("ping")
        return client
    sys.exit(f"the server ended with status {server.returncode}")


with tempfile.TemporaryDirectory() as folder:
    options = f"--bind_ip 127.0.0.1 --port {port} --nounixsocket --wiredTigerCacheSizeGB 0.25"
    words = [*sys.argv[1:], *options.split(), "--dbpath", folder, "--logpath", f"{folder}/log"]
    with subprocess.Popen(words) as server:
        try:
            with timed("start", lambda: connect(server)) as client:
                table = client.test.table
                timed("inserts", lambda: table.insert_many(documents))
                query = table.find({"x": {"$gte": 100}}).sort([("name", 1), ("x", -1), ("_id", 1)])
                found = timed("sorted query", lambda: list(query))
        finally:
            server.terminate()
wanted = sorted((it for it in documents if it["x"] >= 100), key=lambda it: (it["name"], -it["x"]))
assert found == wanted and server.returncode == 0
print(f"{len(found)} documents are right, and in order")
