"""A client of Galaxy's API."""

import json
import os
import time

import requests

from support.folders import ROOT

SETTINGS = ROOT / "conf/galaxy"
GALAXY = ROOT / os.environ.get("PYGPU_TEST_GALAXY", "unset")  # its environment, which `make test-galaxy` names


class Portal:
    def __init__(self, address, key):
        self.address, self.key = address, key

    def _ask(self, method, path, **options):
        answer = requests.request(method, f"{self.address}/api/{path}", headers={"x-api-key": self.key}, **options)
        assert answer.ok, answer.text
        return answer

    def get(self, path, **parameters):
        return self._ask("GET", path, params=parameters).json()

    def post(self, path, **body):
        return self._ask("POST", path, json=body).json()

    def content(self, dataset):
        return self._ask("GET", f"datasets/{dataset['id']}/display", params={"raw": True}).content

    def page(self, dataset):
        """As a browser gets it."""
        return self._ask("GET", f"datasets/{dataset['id']}/display", params={"preview": True})

    def info(self, dataset):
        """What the history shows under the dataset's name."""
        return self.get(f"datasets/{dataset['id']}")["misc_info"].strip()

    def history(self):
        return self.post("histories")["id"]

    def _fetch(self, history, target, paths):
        files = {f"files_{number}|file_data": (str(number), path.read_bytes()) for number, path in enumerate(paths)}
        form = {"history_id": history, "targets": json.dumps([target])}
        made = self._ask("POST", "tools/fetch", data=form, files=files).json()
        assert self.finished(made["jobs"][0])["state"] == "ok"
        return made

    def upload(self, history, **datasets):
        """Each is a path, its name and its type. Return them as inputs of a tool."""
        elements = [{"src": "files", "name": name, "ext": kind} for _, name, kind in datasets.values()]
        target = {"destination": {"type": "hdas"}, "elements": elements}
        made = self._fetch(history, target, [path for path, *_ in datasets.values()])["outputs"]
        return {key: {"src": "hda", "id": dataset["id"]} for key, dataset in zip(datasets, made, strict=True)}

    def upload_pairs(self, history, name, pairs):
        mates = [{"src": "files", "name": mate, "ext": "fastqsanger.gz"} for mate in ("forward", "reverse")]
        target = {
            "destination": {"type": "hdca"},
            "collection_type": "list:paired",
            "name": name,
            "elements": [{"name": sample, "elements": mates} for sample in pairs],
        }
        made = self._fetch(history, target, [path for pair in pairs.values() for path in pair])
        return {"src": "hdca", "id": made["output_collections"][0]["id"]}

    def _until(self, path, *states):
        deadline = time.monotonic() + 1200
        while (found := self.get(path, full=True))["state"] not in states:
            assert time.monotonic() < deadline, found
            time.sleep(2)
        return found

    def finished(self, job):
        return self._until(f"jobs/{job['id']}", "ok", "error", "paused")

    def run(self, history, tool, inputs):
        return self.finished(self.post("tools", history_id=history, tool_id=tool, inputs=inputs)["jobs"][0])

    def invoke(self, history, workflow, inputs):
        """Import a workflow's file and run it. Return the invocation and its jobs."""
        files = {"archive_file": (workflow.name, workflow.read_bytes())}
        imported = self._ask("POST", "workflows", files=files).json()["id"]
        started = self.post(f"workflows/{imported}/invocations", history_id=history, inputs=inputs, inputs_by="name")
        invocation = self._until(f"invocations/{started['id']}", "scheduled", "completed", "failed", "cancelled")
        assert invocation["state"] in ("scheduled", "completed"), invocation["messages"]
        return invocation, [self.finished(job) for job in self.get("jobs", invocation_id=started["id"])]

    def elements(self, collection):
        found = self.get(f"dataset_collections/{collection['id']}")["elements"]
        return {element["element_identifier"]: element["object"] for element in found}
